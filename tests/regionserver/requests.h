/* Made-up requests to a region server: writes, and then a page over the cells that they left. */
#pragma once

#include "kv/hbase/push/message.h"

/* Gives the outcome of the page. Aborts if a reply is malformed. */
enum page_outcome requests_run(struct slice tape);
