/*
 * What a created container waits behind until another process starts it: a FIFO in its directory.
 * The container holds the only reading end, up to its exec, so "created" is a fact that the kernel
 * keeps and no crash can leave stale.
 */
#pragma once

#include "base/error.h"

/* Makes the gate, and returns the container's end. */
int gate_make(int dir, struct error *err);

/* 1 while a container waits behind it, else 0. */
int gate_is_closed(int dir, struct error *err);

/* Lets the container through, and waits for its exec or for the reason why it failed before. */
int gate_open(int dir, struct error *err);
