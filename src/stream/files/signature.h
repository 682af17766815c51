/* signature.h: what tells one file on the web from another, whoever may fetch it and until when. */
#pragma once

#include "base/bytes.h"

/* Appends a location without the password of a web URL, and without the parameters of its query
 * that sign it. Digests of this are stored, so what it leaves of a URL must never change. */
void lc_add_unsigned(lc_bytes *out, const char *location);
