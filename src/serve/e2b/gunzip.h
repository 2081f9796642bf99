/* A body in gzip, through zlib, which only the front loads: see front_equip(). */
#pragma once

#include <zlib.h>

#include "serve/e2b/source.h"

int gunzip_library_load(struct error *err);

/* "AUTO_GUNZIP struct gunzip gunzip = {0};" */
struct gunzip {
	struct source packed;
	z_stream stream;
	bool is_whole; /* a member has just ended, so the body may */
	unsigned char buffer[16384];
};

/* A body that is cut short, or whose checksum is wrong, is an error. */
struct source gunzip_open(struct gunzip *gunzip, struct source packed);
void gunzip_close(struct gunzip *gunzip);
#define AUTO_GUNZIP __attribute__((cleanup(gunzip_close)))
