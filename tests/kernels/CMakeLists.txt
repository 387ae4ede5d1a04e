foreach(name edge_cases fft floating_point int8_faults int8_short_sums random_shapes reference)
  convoy_test(${name} convoy_targets)
  # These start thousands of small parallel loops, and spinning workers would starve other tests.
  set_property(TEST kernels/${name} APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()

convoy_test(activations convoy_targets)
convoy_test(sharing convoy_targets)
convoy_test(uneven_scales convoy_targets)
convoy_test(copies convoy_targets)

convoy_test(winograd_transforms)
# The form is a variable here, so the transforms' loops cannot be unrolled.
target_compile_definitions(test_kernels_winograd_transforms PRIVATE SIMD_ROLLED)

convoy_test(standalone_functions m)
target_compile_definitions(test_kernels_standalone_functions PRIVATE CONVOY_STANDALONE)
