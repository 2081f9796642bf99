#include "cgroup/bus.h"

#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-bus.h>

#include "base/clock.h"
#include "base/library.h"

#define SERVICE "org.freedesktop.systemd1"
#define OBJECT "/org/freedesktop/systemd1"
#define MANAGER SERVICE ".Manager"
#define JOB_PATIENCE_NS (30 * NS_PER_SECOND)

/* clang-format off */
#define FUNCTIONS(F) \
	F(sd_bus_new) F(sd_bus_set_address) F(sd_bus_start) F(sd_bus_open_system) \
	F(sd_bus_open_user) F(sd_bus_close_unref) F(sd_bus_match_signal) F(sd_bus_process) \
	F(sd_bus_wait) F(sd_bus_call) F(sd_bus_get_property_string) F(sd_bus_error_free) \
	F(sd_bus_message_new_method_call) F(sd_bus_message_append) F(sd_bus_message_append_array) \
	F(sd_bus_message_open_container) F(sd_bus_message_close_container) F(sd_bus_message_read) \
	F(sd_bus_message_unref)
/* clang-format on */
#define AS_POINTER(function) LIBRARY_POINTER(function);
#define AS_SYMBOL(function) LIBRARY_SYMBOL_SHARED(lib, function),

static struct {
	FUNCTIONS(AS_POINTER)
} lib;
static const struct library_symbol symbols[] = {FUNCTIONS(AS_SYMBOL){0}};

/* A call that is being put together. The first failure sticks, as a negative errno. */
struct call {
	const char *method;
	sd_bus_message *message;
	sd_bus_message *reply;
	int status;
};

static void call_free(struct call *call)
{
	lib.sd_bus_message_unref(call->message);
	lib.sd_bus_message_unref(call->reply);
}

#define AUTO_CALL __attribute__((cleanup(call_free)))

static void note(struct call *call, int status)
{
	if (call->status >= 0)
		call->status = status;
}

#define append(call, ...) note(call, lib.sd_bus_message_append((call)->message, __VA_ARGS__))

static void enter(struct call *call, char type, const char *contents)
{
	note(call, lib.sd_bus_message_open_container(call->message, type, contents));
}

static void leave(struct call *call)
{
	note(call, lib.sd_bus_message_close_container(call->message));
}

/* Every method that we call takes the unit's name first. */
static struct call call_new(struct bus *bus, const char *method, const char *unit)
{
	struct call call = {.method = method};

	call.status = lib.sd_bus_message_new_method_call(bus->connection, &call.message, SERVICE,
							 OBJECT, MANAGER, method);
	append(&call, "s", unit);
	return call;
}

static int fail_bus(const char *action, int status, sd_bus_error *reason, struct error *err)
{
	if (text_equal(reason->name, SERVICE ".UnitExists"))
		status = -EEXIST;
	if (text_equal(reason->name, SERVICE ".NoSuchUnit"))
		status = -ENOENT;
	error_set(err, -status, "systemd: %s: %s", action, reason->message ?: errno_text(-status));
	lib.sd_bus_error_free(reason);
	return -1;
}

static int call_send(struct bus *bus, struct call *call, struct error *err)
{
	sd_bus_error reason = {0};

	if (call->status >= 0)
		call->status =
			lib.sd_bus_call(bus->connection, call->message, 0, &reason, &call->reply);
	return call->status < 0 ? fail_bus(call->method, call->status, &reason, err) : 0;
}

static void append_value(struct call *call, const struct unit_property *property)
{
	const char *type = property->type;
	const struct strings *texts = &property->texts;
	size_t step = text_equal(type, "as") ? 1 : 2;

	if (text_equal(type, "s")) {
		append(call, type, property->text);
	} else if (text_equal(type, "t") || text_equal(type, "x")) {
		append(call, type, property->number);
	} else if (text_equal(type, "au")) {
		append(call, type, 1, (uint32_t)property->number);
	} else if (text_equal(type, "ay")) {
		note(call, lib.sd_bus_message_append_array(call->message, 'y', property->text,
							   (size_t)property->number));
	} else if (type[0] == 'a') {
		enter(call, 'a', type + 1);
		for (size_t i = 0; i < texts->count; i += step)
			append(call, type + 1, texts->items[i], texts->items[i + step - 1]);
		leave(call);
	} else {
		append(call, type, (int)property->number);
	}
}

static void append_properties(struct call *call, const struct unit_properties *properties)
{
	enter(call, 'a', "(sv)");
	FOR_EACH(property, properties) {
		enter(call, 'r', "sv");
		append(call, "s", property->name);
		enter(call, 'v', property->type);
		append_value(call, property);
		leave(call);
		leave(call);
	}
	leave(call);
}

static int on_job_removed(sd_bus_message *signal, void *data, sd_bus_error *unused)
{
	struct bus *bus = data;
	const char *job, *unit, *result;
	uint32_t id;

	(void)unused;
	if (lib.sd_bus_message_read(signal, "uoss", &id, &job, &unit, &result) > 0 &&
	    text_equal(job, bus->job))
		(void)snprintf(bus->result, sizeof(bus->result), "%s", result);
	return 0;
}

/* Sends a call that starts a job, and waits for its end. */
static int run_job(struct bus *bus, struct call *call, struct error *err)
{
	uint64_t deadline = deadline_after(JOB_PATIENCE_NS);

	if (call_send(bus, call, err) < 0)
		return -1;
	bus->result[0] = '\0';
	note(call, lib.sd_bus_message_read(call->reply, "o", &bus->job));
	while (call->status >= 0 && !bus->result[0]) {
		uint64_t now = clock_now();

		call->status =
			now < deadline ? lib.sd_bus_process(bus->connection, NULL) : -ETIMEDOUT;
		if (call->status == 0)
			call->status = lib.sd_bus_wait(bus->connection, (deadline - now) / 1000);
		if (call->status == -EINTR)
			call->status = 0;
	}
	bus->job = NULL;
	if (call->status < 0)
		return fail_bus(call->method, call->status, &(sd_bus_error){0}, err);
	if (!text_equal(bus->result, "done"))
		return fail_code(err, EIO, "systemd: %s: the job's result is \"%s\"", call->method,
				 bus->result);
	return 0;
}

/* The manager's own socket needs no broker, and spares every message a hop. */
static int connect_directly(struct bus *bus, const char *runtime_directory)
{
	AUTO_FREE struct arena arena = {0};
	int status;

	if (!runtime_directory || strpbrk(runtime_directory, ",;%"))
		return -ENOENT;
	status = lib.sd_bus_new(&bus->connection);
	if (status >= 0)
		status = lib.sd_bus_set_address(
			bus->connection,
			arena_printf(&arena, "unix:path=%s/systemd/private", runtime_directory));
	if (status >= 0)
		status = lib.sd_bus_start(bus->connection);
	if (status < 0)
		bus_close(bus);
	return status;
}

int bus_open(struct bus *bus, bool user, struct error *err)
{
	int status;

	if (library_load("libsystemd.so.0", symbols, err) < 0)
		return -1;
	status = connect_directly(bus, user ? getenv("XDG_RUNTIME_DIR") : "/run");
	if (status < 0)
		status = (user ? lib.sd_bus_open_user : lib.sd_bus_open_system)(&bus->connection);
	if (status >= 0)
		status = lib.sd_bus_match_signal(bus->connection, NULL, NULL, OBJECT, MANAGER,
						 "JobRemoved", on_job_removed, bus);
	if (status < 0)
		return fail_code(err, ENOTCONN, "cannot reach the %s systemd (%s)",
				 user ? "user's" : "system's",
				 status == -ENOENT ? "it has no socket" : errno_text(-status));
	return 0;
}

void bus_close(struct bus *bus)
{
	if (bus->connection)
		bus->connection = lib.sd_bus_close_unref(bus->connection);
}

static const char *read_property(struct arena *arena, struct bus *bus, const char *object,
				 const char *interface, const char *name, struct error *err)
{
	sd_bus_error reason = {0};
	char *value = NULL;
	const char *copy;
	int status = lib.sd_bus_get_property_string(bus->connection, SERVICE, object, interface,
						    name, &reason, &value);

	if (status < 0) {
		fail_bus(name, status, &reason, err);
		return NULL;
	}
	copy = arena_strdup(arena, value);
	free(value);
	return copy;
}

const char *bus_manager_property(struct arena *arena, struct bus *bus, const char *name,
				 struct error *err)
{
	return read_property(arena, bus, OBJECT, MANAGER, name, err);
}

const char *bus_scope_property(struct arena *arena, struct bus *bus, const char *unit,
			       const char *name, struct error *err)
{
	AUTO_CALL struct call call = call_new(bus, "GetUnit", unit);
	const char *object;

	if (call_send(bus, &call, err) < 0)
		return err->code == ENOENT ? "" : NULL;
	if (lib.sd_bus_message_read(call.reply, "o", &object) > 0)
		return read_property(arena, bus, object, SERVICE ".Scope", name, err);
	error_set(err, EBADMSG, "systemd: GetUnit: the reply names no object");
	return NULL;
}

int bus_start_unit(struct bus *bus, const char *name, const struct unit_properties *properties,
		   struct error *err)
{
	AUTO_CALL struct call call = call_new(bus, "StartTransientUnit", name);

	append(&call, "s", "replace");
	append_properties(&call, properties);
	append(&call, "a(sa(sv))", 0);
	return run_job(bus, &call, err);
}

int bus_stop_unit(struct bus *bus, const char *name, struct error *err)
{
	AUTO_CALL struct call stop = call_new(bus, "StopUnit", name);
	AUTO_CALL struct call reset = call_new(bus, "ResetFailedUnit", name);

	append(&stop, "s", "replace");
	if (run_job(bus, &stop, err) < 0 || call_send(bus, &reset, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	return 0;
}

int bus_set_properties(struct bus *bus, const char *name, const struct unit_properties *properties,
		       struct error *err)
{
	AUTO_CALL struct call call = call_new(bus, "SetUnitProperties", name);
	const int until_reboot = true;

	append(&call, "b", until_reboot);
	append_properties(&call, properties);
	return call_send(bus, &call, err);
}

int bus_attach_process(struct bus *bus, const char *name, pid_t pid, struct error *err)
{
	AUTO_CALL struct call call = call_new(bus, "AttachProcessesToUnit", name);

	append(&call, "sau", "/", 1, (uint32_t)pid);
	return call_send(bus, &call, err);
}
