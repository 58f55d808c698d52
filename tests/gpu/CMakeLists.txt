# One folder down, as the engine finds the shipped model from its own place.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# A stand-in for a GPU, which runs the device's code in another process (docs/gpu.md).
add_executable(simulator simulator.c)
target_include_directories(simulator PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_compile_options(simulator PRIVATE ${strict} -O3)
target_link_libraries(simulator PRIVATE Threads::Threads m)

add_library(simulated_driver MODULE simulated_driver.c)
target_include_directories(simulated_driver PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_compile_options(simulated_driver PRIVATE ${strict})
target_compile_definitions(simulated_driver PRIVATE SIMULATOR="$<TARGET_FILE:simulator>")
target_link_libraries(simulated_driver PRIVATE Threads::Threads)
add_dependencies(simulated_driver simulator)

# These need neither Open Babel nor libxml2, which a GPU host may lack.
pkg_check_modules(CMocka REQUIRED IMPORTED_TARGET cmocka)
foreach(test test_backends test_pipeline)
  add_executable(${test} ${test}.c ../unit/support.c ${engine_objects})
  target_include_directories(${test} PRIVATE ../unit)
  target_link_libraries(${test} PRIVATE engine PkgConfig::CMocka)
  target_compile_definitions(${test} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}" SIMULATED_DRIVER="$<TARGET_FILE:simulated_driver>"
                             CUDA_DRIVER="$<$<TARGET_EXISTS:cuda_driver>:${PROJECT_BINARY_DIR}/lib/liblangmol-cuda.so>")
  add_dependencies(${test} simulated_driver)
  add_test(NAME ${test} COMMAND ${test})
endforeach()

add_executable(engine_speed ${PROJECT_SOURCE_DIR}/bench/engine_speed.c ${engine_objects})
target_compile_options(engine_speed PRIVATE ${strict})
target_link_libraries(engine_speed PRIVATE engine)
set_target_properties(engine_speed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib) # beside the CUDA library
