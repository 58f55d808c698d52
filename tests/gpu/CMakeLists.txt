# A stand-in for a GPU, which runs the device's code in another process (docs/gpu.md).
add_executable(simulator simulator.c)
target_include_directories(simulator PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_compile_options(simulator PRIVATE ${strict})
target_link_libraries(simulator PRIVATE Threads::Threads m)

add_library(simulated_driver MODULE simulated_driver.c)
target_include_directories(simulated_driver PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_compile_options(simulated_driver PRIVATE ${strict})
target_compile_definitions(simulated_driver PRIVATE SIMULATOR="$<TARGET_FILE:simulator>")
target_link_libraries(simulated_driver PRIVATE Threads::Threads)
add_dependencies(simulated_driver simulator)
set_target_properties(simulator simulated_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(test test_kernels)
  target_compile_definitions(${test} PRIVATE SIMULATED_DRIVER="$<TARGET_FILE:simulated_driver>")
  add_dependencies(${test} simulated_driver)
endforeach()
