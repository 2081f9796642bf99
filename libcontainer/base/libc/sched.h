/* <sched.h> with the flag that glibc has only from 2.36 on. See sys/mount.h in this folder. */
#pragma once

#include_next <sched.h>

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x00000080
#endif
