// In the emulator, cuda_runtime.h declares all that this header offers.
#pragma once

#include "cuda_runtime.h"
