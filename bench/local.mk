# Both are static and without sanitizers: one is a lower bound, the other runs in any image.
EXTRA_PROGRAMS += bench/floor bench/workload
CLEANFILES += bench/floor bench/workload
bench_floor_CFLAGS = -std=gnu11 $(WARNINGS) -fPIE
bench_floor_LDFLAGS = -static-pie
bench_floor_LDADD =
bench_workload_CFLAGS = $(bench_floor_CFLAGS)
bench_workload_LDFLAGS = $(bench_floor_LDFLAGS)
bench_workload_LDADD =

# BENCH holds the arguments of bench/run: make bench BENCH='--seconds 5 run exec'
.PHONY: bench
bench: all bench/floor bench/workload
	@REDOUBT=$(abs_builddir)/redoubt $(srcdir)/bench/run $(BENCH)
