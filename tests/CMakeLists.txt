pkg_check_modules(CMocka REQUIRED IMPORTED_TARGET cmocka)

# Tests link the engine's objects, to reach what the library hides.
add_library(test_support STATIC unit/support.c ${engine_objects})
target_link_libraries(test_support PUBLIC engine formats PkgConfig::CMocka)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(text_probe text/probe.c)
target_link_libraries(text_probe PRIVATE test_support)
set_target_properties(text_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Built elsewhere for use; here so that they keep compiling and get linted.
add_library(outliers OBJECT fuzz/fuzz.c ../share/examples/c/butanol.c)
target_link_libraries(outliers PRIVATE formats)

if(LANGMOL_OPENBABEL)
  set(LANGMOL_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest, RDKit and Open Babel")
  add_test(NAME cli COMMAND ${LANGMOL_TEST_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set(LANGMOL_TORCH_PYTHON ${PROJECT_SOURCE_DIR}/.venv-test/bin/python CACHE FILEPATH "The same with torch and tests/requirements.txt")
  add_test(NAME text COMMAND ${LANGMOL_TORCH_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/text)
  set(environment PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/cli LANGMOL_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1)
  if(LANGMOL_SANITIZE)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND environment LANGMOL_SANITIZER=${asan})
  endif()
  set_tests_properties(cli text PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 3000)
endif()
