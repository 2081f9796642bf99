/* The store's tables, and the steps that bring a file of an earlier version up to date. */
#pragma once

#include "serve/store/database.h"

#define TABLES_VERSION 2

/* What a job is taken to cost before its request and its output: its row, and its index entries. */
#define JOB_ROW_BYTES 512

/* Makes or upgrades the tables in one commit, so that a failure leaves the file as it was. */
int tables_upgrade(struct database *db, struct error *err);
