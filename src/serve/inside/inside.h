/*
 * redoubt-inside: the program that does a client's file operations. It runs in the workspace, as
 * a command of the user that the client names, so it has that user's rights and no others, and
 * under gVisor it never sees the host's kernel. It is linked statically, since an image may have
 * any C library or none. The workload can tamper with it, so the front trusts nothing that it says.
 *
 *     stat PATH | mkdir PATH | move PATH PATH     an entry
 *     remove PATH                                 nothing
 *     list PATH DEPTH                             the directory's entry, then those below it
 *     read PATH                                   its entry, then its bytes as they are
 *     write PATH [NAME=VALUE...]                  takes pieces, then an empty one; an entry
 *     watch PATH [recursive]                      the directory's entry, then one for each change
 *     add-user NAME                               nothing; for root
 *
 * A relative path, or one with "~", starts at the user's home. What it writes is in records, and
 * what it reads in pieces: a uint32_t with the size, then the bytes. A record's bytes are fields
 * (common/fields.h). An entry has those of struct file_entry. A failure is a record of "error", its
 * code, and "text".
 */
#pragma once

/* Bound read-only in each workspace of the service. */
#define INSIDE_DIRECTORY "/.redoubt"
#define INSIDE_NAME "redoubt-inside"

#define INSIDE_RECORD_BYTES 65536

/* What the names of a file's attributes begin with, where they are its metadata. */
#define INSIDE_METADATA "user.e2b."

enum file_change {
	FILE_UNCHANGED,
	FILE_CREATED,
	FILE_WRITTEN,
	FILE_REMOVED,
	FILE_RENAMED,
	FILE_CHMOD
};
