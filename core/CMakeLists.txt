convoy_sources(dispatch error.c fork.c job.c memory.c openmp.c options.c shared.c text.c)
