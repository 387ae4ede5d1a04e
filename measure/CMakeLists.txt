convoy_sources(dispatch clock.c clock_cpu.c clock_cuda.c count.c limits.c race.c span.c statistics.c timing.c)
