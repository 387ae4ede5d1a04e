convoy_sources(dispatch error.c job.c memory.c options.c parallel.c text.c)
