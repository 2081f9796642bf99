AC_INIT([redoubt], [0.2.0])
AC_CONFIG_SRCDIR([libcontainer/base/error.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_SYS_LARGEFILE

# yajl and libcap are linked. The others are loaded on need, so only their headers are used here.
PKG_CHECK_MODULES([YAJL], [yajl >= 2.0])
PKG_CHECK_MODULES([CAP], [libcap])
PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5])
PKG_CHECK_MODULES([SELINUX], [libselinux])
PKG_CHECK_MODULES([APPARMOR], [libapparmor])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
AC_CHECK_FUNC([close_range], [], [AC_MSG_ERROR([glibc 2.34 or later is needed])])
AC_CHECK_DECL([MPOL_PREFERRED_MANY], [],
	[AC_MSG_ERROR([the headers of Linux 5.15 or of RHEL 9 are needed])],
	[[#include <linux/mempolicy.h>]])

AC_MSG_CHECKING([whether $CC can zero local variables])
saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -ftrivial-auto-var-init=zero"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [ZERO_LOCALS=-ftrivial-auto-var-init=zero])
CFLAGS=$saved_CFLAGS
AC_MSG_RESULT([${ZERO_LOCALS:-no}])
AC_SUBST([ZERO_LOCALS])

# Level 3 needs gcc 12, and glibc warns where it cannot have it.
AC_MSG_CHECKING([for the level of _FORTIFY_SOURCE])
saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -O -Werror -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <string.h>]])], [FORTIFY_LEVEL=3], [FORTIFY_LEVEL=2])
CFLAGS=$saved_CFLAGS
AC_MSG_RESULT([$FORTIFY_LEVEL])
AC_SUBST([FORTIFY_LEVEL])

# Only redoubt-serve loads these.
PKG_CHECK_MODULES([SERVE], [libmicrohttpd sqlite3 zlib], [have_serve=yes],
	[AC_MSG_WARN([without libmicrohttpd, sqlite3 and zlib, redoubt-serve is not built])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
	[AC_MSG_WARN([without cmocka, "make check" cannot run])])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [make warnings errors]))
AC_ARG_ENABLE([sanitizers], AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan]))
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])
AM_CONDITIONAL([SANITIZERS], [test "$enable_sanitizers" = yes])

# A static program cannot load libsystemd, which distributions ship only as a shared library.
AC_ARG_ENABLE([static-link],
	AS_HELP_STRING([--enable-static-link], [link statically, without the systemd cgroup driver]))
AS_IF([test "$enable_static_link" = yes], [
	AC_DEFINE([LINK_LIBRARIES], [1], [Define to link the libraries that are else loaded on need.])
	LDFLAGS="$LDFLAGS -static-pie"
	YAJL_LIBS=-lyajl_s
	LIBS="$($PKG_CONFIG --static --libs libseccomp libselinux libapparmor) $LIBS"
	have_serve=no
	have_cmocka=no
])
AM_CONDITIONAL([HAVE_SERVE], [test "$have_serve" = yes])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
