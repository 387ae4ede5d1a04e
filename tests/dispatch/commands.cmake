# convoy info, check and tune with plugins, as a user runs them.
set(ENV{CONVOY_TUNING} off)
unset(ENV{CONVOY_KERNEL})
unset(ENV{CONVOY_ISA})

# Runs convoy, expects the exit code, and leaves what it printed in `out` and `err`.
macro(convoy code)
  execute_process(COMMAND ${CONVOY} ${ARGN} RESULT_VARIABLE got OUTPUT_VARIABLE out
    ERROR_VARIABLE err)
  if(NOT got STREQUAL ${code})
    message(FATAL_ERROR "convoy ${ARGN} gave ${got}, not ${code}:\n${out}${err}")
  endif()
endmacro()

function(expect text pattern)
  if(NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "no '${pattern}' in:\n${text}")
  endif()
endfunction()

function(expect_field pattern)
  string(JSON value GET "${out}" ${ARGN})
  expect("${value}" "^${pattern}$")
endfunction()

set(ENV{CONVOY_ISA} generic)
convoy(0 info --json)
expect_field(generic isa)
expect_field(naive kernels 0 family)
expect_field(ON kernels 0 available)
convoy(0 info --plugin ${EXAMPLE})
expect("${out}" "pixelwise_generic +float32 +plugin +generic +yes")
unset(ENV{CONVOY_ISA})

convoy(0 check --json --kernel naive --cases 3)
expect_field(6 passed) # a float kernel and an 8-bit one
expect_field(0 failed)
convoy(1 check --conv 1x2x3)
expect("${err}" "NxCxHxW")
convoy(1 check --conv 1x2x8x8,k=2,f=3,s=3 --kernel winograd)
expect("${out}" "refused: ")
convoy(0 check --json --conv 1x3x9x9,k=5,f=3,prelu,pool=2 --kernel im2col_generic)
expect_field(6 passed)
convoy(1 check --plugin ${FAULTY} --kernel aborts --conv 1x2x3x3,k=2,f=1,residual,swish --seed 5)
expect("${out}" "residual\\+swish[^\n]*seed 5")
convoy(0 time --json --conv 1x3x9x9,k=5,f=3,residual,prelu --iterations 1)
expect_field("residual\\+prelu" fusion)
convoy(0 check --json --conv 1x3x9x9,k=5,f=3,swish,pool=2,int8 --kernel naive)
expect_field(6 passed)
convoy(0 time --json --conv 1x3x9x9,k=5,f=3,residual,relu,int8 --iterations 1)
expect_field("int8\\+residual" fusion)
convoy(1 check --plugin ${EXAMPLE} --kernel plugin --conv 1x2x3x3,k=2,f=1,int8)
expect("${out}" "refused: it takes only float32 layers")
convoy(0 check --conv 1x2x3x3,k=2,f=1,int8 --kernel naive)
expect("${out}" "bound\nnaive_int8_generic [^\n]*\n\n")
convoy(0 check --conv 1x2x3x3,k=2,f=1 --kernel naive)
expect("${out}" "bound\nnaive_generic [^\n]*\n\n")
convoy(1 check --plugin missing.so)
expect("${err}" "missing.so")

convoy(0 check --json --plugin ${EXAMPLE} --kernel plugin --cases 26)
expect_field(0 failed)

# The example comes after the kernels that crash, so it shows that the check went on.
convoy(1 check --plugin ${FAULTY} --plugin ${EXAMPLE} --kernel plugin --conv 1x2x3x3,k=2,f=1
  --cases 1)
expect("${out}" "reads_past_input on 1x2x3x3[^\n]*crashed")
expect("${out}" "wrong_value on 1x2x3x3[^\n]*seed 0: at image 0, y 2, x 2, channel 1: got")
expect("${out}" "pixelwise_generic +1 +0")

# Kernels that refuse nearly everything are given shapes that they take, large ones included.
convoy(1 check --plugin ${CHOOSY} --kernel plugin)
foreach(fault multiples strided depthwise pointwise stem large_only past_16_bits when_wide when_deep)
  expect("${out}" "wrong_${fault} on [^\n]*got")
endforeach()
expect("${out}" "right_multiples +2[0-9] +0 ")
expect("${out}" "not_exact on [^\n]*NaN spread")
expect("${out}" "crashes_refusing on [^\n]*crashed")
expect("${out}" "takes_one_shape accepted only 0 of the shapes drawn[^\n]*--conv")

string(REGEX MATCH "wrong_when_wide on [^\n]*seed ([0-9]+)[^\n]*" report "${out}")
convoy(1 check --json --plugin ${CHOOSY} --kernel wrong_when_wide --seed ${CMAKE_MATCH_1} --cases 1)
string(JSON replayed GET "${out}" failures 0)
if(NOT replayed STREQUAL report)
  message(FATAL_ERROR "'${report}' replays as '${replayed}'")
endif()

convoy(0 check --plugin ${CHOOSY} --kernel takes_one_shape --conv 1x1x20x20,k=2,f=19)

# Each fusion that a plugin claims gets a case, on the shapes drawn and on a given one.
convoy(1 check --json --plugin ${TASKS} --kernel claims_gelu)
expect_field(".*gelu.*" failures 0)
convoy(1 check --plugin ${TASKS} --kernel claims_gelu --conv 1x2x5x5,k=3,f=1)
string(REGEX MATCH "claims_gelu on [^\n]*seed ([0-9]+)" report "${out}")
convoy(1 check --plugin ${TASKS} --kernel claims_gelu --conv 1x2x5x5,k=3,f=1
  --seed ${CMAKE_MATCH_1} --cases 1)

# A choice is remembered only until a plugin is rebuilt.
set(ENV{CONVOY_TUNING} ${CMAKE_CURRENT_BINARY_DIR}/plugin-tuning.txt)
set(ENV{CONVOY_VERBOSE} 1)
file(REMOVE $ENV{CONVOY_TUNING})
set(plugins ${EXAMPLE} ${EXAMPLE} ${REBUILT})
set(origins measured remembered measured)
foreach(plugin origin IN ZIP_LISTS plugins origins)
  convoy(0 time --conv 1x2x4x4,k=2,f=3 --iterations 1 --plugin ${plugin})
  expect("${err}" "chose [a-z0-9_]+ \\(${origin}")
endforeach()
