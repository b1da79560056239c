// The command that gets each part of CUDA, for messages. pyproject.toml names the same packages.
#pragma once

typedef enum { PACKAGE_CORE, PACKAGE_NVCC, PACKAGE_LINALG } Package;

// `cuda` is a version such as 12040, or 0 for the newest.
const char *packages_command(Package package, int cuda);
