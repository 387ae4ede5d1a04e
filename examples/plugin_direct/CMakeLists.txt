cmake_minimum_required(VERSION 3.21)
project(convoy_direct_plugin_example LANGUAGES C)

if(NOT TARGET convoy::kit)
  find_package(convoy REQUIRED)
endif()

convoy_add_plugin(direct SOURCES direct.c PREFIX kit_ GEMM)
