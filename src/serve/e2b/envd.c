#include "serve/e2b/envd.h"

#include "serve/e2b/contents.h"
#include "serve/e2b/filesystem.h"
#include "serve/e2b/processes.h"

static const struct e2b_interface *interface_for(const char *path)
{
	static const struct e2b_interface *const all[] = {&processes_interface, &contents_interface,
							  &filesystem_interface};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (e2b_has_path(all[i], path))
			return all[i];
	return NULL;
}

bool envd_claims(const struct http_exchange *exchange)
{
	return interface_for(exchange_path(exchange));
}

void envd_serve(struct api *api, struct dialogue *dialogue)
{
	e2b_dispatch(interface_for(dialogue->path), api, dialogue);
}
