#include "launch/report.h"

#include <unistd.h>

#include "base/arena.h"
#include "base/log.h"
#include "launch/channel.h"

static int report_channel = -1;

static void log_to_channel(enum log_level level, const char *message)
{
	struct error ignored;

	channel_send(report_channel, MESSAGE_LOG, (int)level, message, -1, &ignored);
}

static void fail_for_memory(void)
{
	static const struct error err = {ENOMEM, "out of memory"};

	child_fail(&err);
}

void child_report_to(int channel)
{
	report_channel = channel;
	log_set_sink(log_to_channel, log_verbosity());
	on_out_of_memory(fail_for_memory);
}

void child_fail(const struct error *err)
{
	struct error ignored;

	channel_send(report_channel, MESSAGE_FAILED, err->code, err->text, -1, &ignored);
	_exit(1);
}
