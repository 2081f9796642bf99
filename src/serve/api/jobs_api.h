/* The routes below /v1/jobs. */
#pragma once

#include "serve/api/api.h"

#define JOBS_PATH "/v1/jobs"

/* Once the headers of a POST to JOBS_PATH have come: refuses it, or has its body kept. */
call_step jobs_api_expect_post;

call_step jobs_api_post, jobs_api_get, jobs_api_cancel, jobs_api_delete;

/* For any call that is over. */
void jobs_api_end(struct api *api, struct api_call *call, bool abandoned);
