cmake_minimum_required(VERSION 3.18)
project(langmol VERSION 0.1.0 LANGUAGES C CXX)

option(LANGMOL_OPENBABEL "Build the Open Babel plugin; without it, training reads packs only" ON)
option(LANGMOL_TESTS "Build the tests, which need cmocka" OFF)
option(LANGMOL_WERROR "Treat warnings in the product's source as errors" OFF)
option(LANGMOL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden) # not for C++, where it would hide Open Babel's plugin maps
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build folder has the layout of an installation, and each part finds the others from its own place.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/share ${PROJECT_BINARY_DIR}/share/langmol SYMBOLIC)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(Jansson REQUIRED IMPORTED_TARGET jansson)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-fno-math-errno -Wall -Wextra -Wno-psabi)
if(LANGMOL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=address,undefined)
endif()
set(strict -Wshadow $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes -Wvla> $<$<BOOL:${LANGMOL_WERROR}>:-Werror>)

# ---- Kernels and engine ----

file(GLOB vector_sources CONFIGURE_DEPENDS kernels/cpu/*.c)
list(FILTER vector_sources EXCLUDE REGEX "/(tables|blas)\\.c$")
function(add_kernel_variant variant)
  add_library(kernels_${variant} OBJECT ${vector_sources})
  target_include_directories(kernels_${variant} PRIVATE kernels)
  target_compile_definitions(kernels_${variant} PRIVATE VARIANT=${variant})
  target_compile_options(kernels_${variant} PRIVATE ${strict} -ffp-contract=fast ${ARGN})
  set(engine_objects ${engine_objects} $<TARGET_OBJECTS:kernels_${variant}> PARENT_SCOPE)
endfunction()
add_kernel_variant(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernel_variant(avx2 -mavx2 -mfma)
endif()

file(GLOB engine_sources CONFIGURE_DEPENDS engine/*/*.c)
add_library(engine OBJECT ${engine_sources} kernels/cpu/tables.c kernels/cpu/blas.c)
target_include_directories(engine PUBLIC engine kernels)
target_compile_options(engine PRIVATE ${strict} -fno-trapping-math)
target_include_directories(engine SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
target_link_libraries(engine PUBLIC PkgConfig::Jansson Threads::Threads m ${CMAKE_DL_LIBS})
# Only training multiplies with OpenBLAS, and loads it then; see kernels/cpu/blas.c.
list(GET OpenBLAS_LINK_LIBRARIES 0 blas_library)
get_filename_component(blas_folder ${blas_library} DIRECTORY)
set_source_files_properties(kernels/cpu/blas.c PROPERTIES COMPILE_DEFINITIONS "OPENBLAS_LIBRARY=\"${blas_folder}/libopenblas.so.0\"")

add_library(langmol SHARED ${engine_objects})
target_link_libraries(langmol PRIVATE engine)
target_include_directories(langmol INTERFACE engine)
set_target_properties(langmol PROPERTIES SOVERSION 0)

add_library(formats STATIC formats/sdf_template.c formats/smiles_marks.c)
target_include_directories(formats PUBLIC formats engine)
target_compile_options(formats PRIVATE ${strict})
target_link_libraries(formats PUBLIC m)

add_executable(cli cli/main.c cli/train.c)
target_compile_options(cli PRIVATE ${strict})
target_link_libraries(cli PRIVATE langmol m)
set_target_properties(cli PROPERTIES OUTPUT_NAME langmol)

install(TARGETS langmol cli LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
install(FILES engine/langmol.h DESTINATION include)
install(DIRECTORY share/ DESTINATION share/langmol USE_SOURCE_PERMISSIONS)

# ---- Open Babel ----

if(LANGMOL_OPENBABEL)
  find_path(OpenBabel_INCLUDE_DIR openbabel/babelconfig.h PATH_SUFFIXES openbabel3 REQUIRED)
  find_library(OpenBabel_LIBRARY openbabel REQUIRED)
  file(READ ${OpenBabel_INCLUDE_DIR}/openbabel/babelconfig.h babel_config)
  string(REGEX MATCH "OB_MODULE_PATH \"([^\"]+)\"" _ "${babel_config}")
  set(stock_plugins ${CMAKE_MATCH_1})
  string(REGEX MATCH "BABEL_VERSION +\"([0-9]+\\.[0-9]+)" _ "${babel_config}")
  set(stock_series ${CMAKE_MATCH_1})
  add_library(openbabel INTERFACE)
  target_include_directories(openbabel SYSTEM INTERFACE ${OpenBabel_INCLUDE_DIR})
  target_link_libraries(openbabel INTERFACE ${OpenBabel_LIBRARY})
  target_compile_options(openbabel INTERFACE ${strict} -Wno-shadow)

  file(GLOB host_sources CONFIGURE_DEPENDS plugin/*.cpp)
  list(FILTER host_sources EXCLUDE REGEX "/plugin\\.cpp$")
  add_library(host SHARED ${host_sources})
  target_link_libraries(host PRIVATE langmol formats openbabel)
  target_include_directories(host INTERFACE plugin)
  set_target_properties(host PROPERTIES OUTPUT_NAME langmol-openbabel)

  add_library(plugin MODULE plugin/plugin.cpp)
  target_compile_definitions(plugin PRIVATE HOST_LIBRARY="$<TARGET_FILE_NAME:host>")
  target_link_libraries(plugin PRIVATE openbabel ${CMAKE_DL_LIBS})
  set_target_properties(plugin PROPERTIES PREFIX "" OUTPUT_NAME langmol LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/langmol)

  target_sources(cli PRIVATE cli/setup.c)
  target_compile_definitions(cli PRIVATE WITH_OPENBABEL STOCK_PLUGINS="${stock_plugins}" STOCK_SERIES="${stock_series}")
  target_link_libraries(cli PRIVATE host)

  install(TARGETS host LIBRARY DESTINATION lib)
  install(TARGETS plugin LIBRARY DESTINATION lib/langmol)
  # A system-wide install also links the plugin into Open Babel's own folder, so that it needs no environment.
  install(CODE "
    if(CMAKE_INSTALL_PREFIX MATCHES \"^/usr(/local)?/?$\")
      set(link \"\$ENV{DESTDIR}${stock_plugins}/langmol.so\")
      message(STATUS \"Installing: \${link}\")
      file(MAKE_DIRECTORY \"\$ENV{DESTDIR}${stock_plugins}\")
      file(CREATE_LINK \"\${CMAKE_INSTALL_PREFIX}/lib/langmol/langmol.so\" \"\${link}\" SYMBOLIC)
      list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"${stock_plugins}/langmol.so\")
    endif()")
endif()

if(LANGMOL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
