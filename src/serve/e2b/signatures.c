#include "serve/e2b/signatures.h"

#include "base/number.h"
#include "base/sha256.h"
#include "serve/api/admission.h"
#include "serve/common/base64.h"

static bool is_signed_by(const struct dialogue *dialogue, const struct tenancy *tenancy)
{
	const char *expiry = dialogue_parameter(dialogue, "signature_expiration");
	AUTO_FREE struct arena arena = {0};
	struct text signature = {.arena = &arena};
	uint8_t digest[SHA256_BYTES];
	const char *text =
		arena_printf(&arena, "%s:%s:%s:%s%s%s", dialogue_parameter(dialogue, "path") ?: "",
			     text_equal(dialogue->method, "GET") ? "read" : "write",
			     dialogue_parameter(dialogue, "username") ?: "", tenancy->terms.token,
			     expiry ? ":" : "", expiry ?: "");

	sha256(text, strlen(text), digest);
	text_add(&signature, "v1_");
	base64_encode(&signature, (const char *)digest, sizeof(digest));
	signature.data[strcspn(signature.data, "=")] = '\0';
	return secret_matches(signature.data, dialogue_parameter(dialogue, "signature"));
}

/* The SDKs put no id into such a URL, so it is for the workspace whose token it was signed with. */
static struct tenancy *find_signer(const struct e2b_call *call)
{
	/* With a colon there, one signature could be read as that of another request. */
	if (strchr(dialogue_parameter(call->dialogue, "username") ?: "", ':'))
		return NULL;
	FOR_EACH_TENANCY(tenancy, call->api->core)
		if (tenancy_belongs(tenancy, NULL) && is_signed_by(call->dialogue, tenancy))
			return tenancy;
	return NULL;
}

int signatures_admit(struct e2b_call *call, struct error *err)
{
	const char *expiry = dialogue_parameter(call->dialogue, "signature_expiration");
	struct tenancy *signer = find_signer(call);
	int64_t last_second;

	if (signer && expiry &&
	    (!parse_i64(expiry, &last_second) || last_second < (int64_t)(wall_clock_ms() / 1000)))
		return fail_code(err, ADMISSION_TOKEN, "signature is already expired");
	return e2b_admit_to(call, signer, err);
}
