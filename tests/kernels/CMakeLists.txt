foreach(name edge_cases fft floating_point int8_faults random_shapes reference)
  convoy_test(${name})
  # These start thousands of small parallel loops, and spinning workers would starve other tests.
  set_property(TEST kernels/${name} APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()

convoy_test(activations)
convoy_test(sharing)
convoy_test(uneven_scales)
convoy_test(copies)

convoy_test(winograd_transforms)
# The form is a variable here, so the transforms' loops cannot be unrolled.
target_compile_definitions(test_kernels_winograd_transforms PRIVATE SIMD_ROLLED)
