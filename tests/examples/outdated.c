/* A coprocessor from another version of the interface, which must be refused. */
#include <bennu_coprocessor.h>

const bennu_coprocessor bennu_exported_coprocessor = {BENNU_COPROCESSOR_VERSION + 1, "outdated"};
