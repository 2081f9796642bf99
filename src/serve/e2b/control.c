#include "serve/e2b/control.h"

static const struct e2b_route routes[] = {{0}};

static const struct e2b_interface control = {routes, e2b_admit_client, e2b_answer_client_error};

bool control_claims(const struct http_exchange *exchange)
{
	return e2b_has_path(&control, exchange_path(exchange));
}

void control_serve(struct api *api, struct dialogue *dialogue)
{
	e2b_dispatch(&control, api, dialogue);
}
