// Most of a level's faces are flat, and all that can be is then worked out once for each.
#ifdef SMOOTH
#define FACED smooth
#else
#define FACED flat
#endif
