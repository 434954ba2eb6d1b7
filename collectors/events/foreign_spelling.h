/* Events as libpfm, PAPI, VTune and Intel's manuals write them. */
#pragma once

#include "collectors/base/arena.h"

/* perf's spelling of "skx::UOPS_RETIRED:MS:c=1:u" and the like, or NULL if it is not like that. */
const char *foreign_spelling_translate(struct arena *arena, const char *event);
