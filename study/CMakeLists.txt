convoy_library(study convoy::model ${CMAKE_DL_LIBS} m)

convoy_sources(study
  counters.c
  decode.c
  evict.c
  fields.c
  kernel_entrant.c
  layer_race.c
  layers/cells.c
  layers/columns.c
  layers/descriptor.c
  layers/layers.c
  layers/list.c
  layers/model.c
  layers/sweep.c
  layers/ties.c
  lineup.c
  peer_entrant.c
  ratio.c
  rounds.c
  stage.c
  study.c
  threads.c)
convoy_sources(study_shared ${CONVOY_BYTE_CASES})
