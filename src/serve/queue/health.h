/* What keeps the service from doing its work. Each of these ends by itself once its cause does. */
#pragma once

enum health {
	HEALTH_OK,
	HEALTH_DRAINING,
	HEALTH_STORE_FAILED,
	HEALTH_STORE_FULL,
	HEALTH_AUDIT_LOG_FAILED,
	HEALTH_SANDBOX_FAILED,
	HEALTH_COUNT,
};

static inline const char *health_name(enum health health)
{
	static const char *const names[HEALTH_COUNT] = {
		[HEALTH_OK] = "ok",
		[HEALTH_DRAINING] = "draining",
		[HEALTH_STORE_FAILED] = "store failed",
		[HEALTH_STORE_FULL] = "store full",
		[HEALTH_AUDIT_LOG_FAILED] = "audit log failed",
		[HEALTH_SANDBOX_FAILED] = "sandbox failed",
	};

	return names[health];
}
