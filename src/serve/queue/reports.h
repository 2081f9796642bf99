/*
 * What workers report: that they are ready, that they have failed, and their jobs' results. A
 * result is taken only as fast as the store's disk has room; meanwhile its slot is stalled.
 */
#pragma once

#include "serve/queue/queue.h"

/* Takes the master's WORKER. */
void reports_adopt(struct queue *queue, struct delivery *delivery);

/* Takes what a slot's worker has said. Call it when the channel is readable, or it stalls. */
void reports_hear(struct queue *queue, struct slot *slot);
