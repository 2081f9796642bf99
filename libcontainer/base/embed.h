/* Files of the source tree, compiled into the program. */
#pragma once

/*
 * Defines "const char NAME[]" with the file's bytes and a NUL. The path starts at the top of the
 * source tree. The compiler does not track it: name it in the folder's local.mk as well.
 */
#define EMBED_FILE(name, path)                                                                     \
	__asm__(".pushsection .rodata\n" #name ":\n"                                               \
		".incbin \"" path "\"\n"                                                           \
		".byte 0\n"                                                                        \
		".popsection\n");                                                                  \
	extern const char name[] __attribute__((visibility("hidden")))
