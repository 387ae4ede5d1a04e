convoy_test(agreement convoy_compare)
convoy_test(table convoy_compare)

if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME compare/networks
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/networks.py)
  set_tests_properties(compare/networks PROPERTIES
    ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/bench/compare/networks)
endif()

# The sanitizers handle faults themselves.
if(TARGET avx2-only AND NOT CONVOY_SANITIZE)
  convoy_test(avx2_only avx2-only)
endif()
