cmake_minimum_required(VERSION 3.22)
project(gazesdk LANGUAGES CXX)

set(GAZESDK_MEDIAPIPE_WHEEL "$ENV{GAZESDK_MEDIAPIPE_WHEEL}"
    CACHE FILEPATH "A local copy of mediapipe 0.10.21's wheel, for builds with no network")

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS csrc/*.cpp)
pybind11_add_module(_core ${core_sources})
target_compile_features(_core PRIVATE cxx_std_17)
# Without trapping, GCC may turn the crop's comparisons into vector selects. NaN keeps its meaning.
target_compile_options(_core PRIVATE -Wall -Wextra -fno-trapping-math -fno-math-errno)
if(DEFINED ENV{SETUPTOOLS_EXT_SUFFIX}) # a cross-build; pybind11 would name the module for the host
  set_target_properties(_core PROPERTIES SUFFIX "$ENV{SETUPTOOLS_EXT_SUFFIX}")
endif()
install(TARGETS _core DESTINATION gazesdk)

set(models "${CMAKE_CURRENT_BINARY_DIR}/models")
file(GLOB converter_sources CONFIGURE_DEPENDS export/bundle/*.py)
add_custom_command(
  OUTPUT "${models}/face_mesh.onnx"
  COMMAND Python::Interpreter -B -m bundle "${models}" "--wheel=${GAZESDK_MEDIAPIPE_WHEEL}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/export"
  DEPENDS ${converter_sources}
  COMMENT "Converting Google's face and hand networks"
  VERBATIM)
add_custom_target(face_models ALL DEPENDS "${models}/face_mesh.onnx")
install(DIRECTORY "${models}" DESTINATION gazesdk)
