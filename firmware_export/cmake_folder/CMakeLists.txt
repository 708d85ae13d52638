# A classifier exported by edge-rbf. After any of these, #include "@NAME@.h".
#
#   CMake, Pico SDK   add_subdirectory(this/folder) and target_link_libraries(app PRIVATE erbf_model)
#   ESP-IDF           put this folder in components/
#   Zephyr            list(APPEND EXTRA_ZEPHYR_MODULES this/folder), before find_package(Zephyr)

if(COMMAND idf_component_register)
    idf_component_register(INCLUDE_DIRS include)
    if(CMAKE_BUILD_EARLY_EXPANSION) # It reads this file twice, and the first time no target can be made.
        return()
    endif()
endif()

if(COMMAND zephyr_include_directories)
    zephyr_include_directories(include)
endif()

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    cmake_minimum_required(VERSION 3.13)
    project(erbf_model C)
else()
    set(erbf_only_on_demand EXCLUDE_FROM_ALL)
endif()

add_library(erbf_model INTERFACE)
target_include_directories(erbf_model INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)

add_library(erbf_example STATIC ${erbf_only_on_demand} example.c)
target_link_libraries(erbf_example PUBLIC erbf_model)

# The serial protocol, with its own copy of the model. It needs the functions of protocol/port.h from you.
add_library(erbf_protocol STATIC ${erbf_only_on_demand} protocol/link_protocol.c)
target_include_directories(erbf_protocol PUBLIC protocol)

# Zephyr hands out the flags of its processor through a target. ESP-IDF sets them for the component's folder.
if(TARGET zephyr_interface)
    target_link_libraries(erbf_example PRIVATE zephyr_interface)
    target_link_libraries(erbf_protocol PRIVATE zephyr_interface)
endif()
