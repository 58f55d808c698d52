# The engine loads this library on first use, so that nothing else depends on CUDA.
enable_language(CUDA)
find_package(CUDAToolkit 11.8)
if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cublas)
  message(STATUS "The CUDA library is left out: it needs CUDA 11.8 or later, with cuBLAS")
  return()
endif()

# Machine code for each generation from Turing on, which its later members also run, and PTX for those to come.
set(architectures 75-real 80-real 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  set(architectures 75-real 80-real 90-real 100 120-real)
endif()
set(LANGMOL_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPUs to compile for, as in CUDA_ARCHITECTURES")

add_library(cuda_driver MODULE driver.cu)
target_include_directories(cuda_driver PRIVATE ..)
target_compile_options(cuda_driver PRIVATE -lineinfo -Xcompiler=-Wall $<$<BOOL:${LANGMOL_WERROR}>:-Werror=all-warnings>)
target_link_libraries(cuda_driver PRIVATE CUDA::cublas)
set_target_properties(cuda_driver PROPERTIES OUTPUT_NAME langmol-cuda CUDA_STANDARD 17
                      CUDA_ARCHITECTURES "${LANGMOL_CUDA_ARCHITECTURES}")
install(TARGETS cuda_driver LIBRARY DESTINATION lib)
