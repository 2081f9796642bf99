#include "serve/core/files.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

#include "base/process.h"
#include "serve/common/fields.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The workload can say what it likes, but must not pass for the service. */
static int believable_code(uint64_t code)
{
	static const int codes[] = {EACCES, EEXIST, EINVAL,  EISDIR,	ELOOP,	      ENOENT,
				    ENOSPC, EROFS,  ENOTDIR, ENOTEMPTY, ENAMETOOLONG, ENOTSUP};

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (code == (uint64_t)codes[i])
			return codes[i];
	return code == EPERM ? EACCES : code == EDQUOT ? ENOSPC : EIO;
}

int file_entry_parse(struct arena *arena, const char *data, size_t size, struct file_entry *entry,
		     struct error *err)
{
	struct pairs fields;

	if (fields_parse(arena, data, size, &fields, err) < 0)
		return -1;
	if (pairs_get(&fields, "error"))
		return fail_code(err, believable_code(fields_number(&fields, "error")), "%s",
				 pairs_get(&fields, "text") ?: "");
	*entry = (struct file_entry){
		.path = pairs_get(&fields, "path") ?: "",
		.mode = (uint32_t)fields_number(&fields, "mode"),
		.size = fields_number(&fields, "size"),
		.modified_ms = fields_number(&fields, "modified_ms"),
		.owner = pairs_get(&fields, "owner") ?: "",
		.group = pairs_get(&fields, "group") ?: "",
		.target = pairs_get(&fields, "target"),
		.target_mode = (uint32_t)fields_number(&fields, "target_mode"),
		.metadata = fields_pairs(arena, &fields, "metadata"),
		.change = (enum file_change)MIN(fields_number(&fields, "change"), FILE_CHMOD),
		.name = pairs_get(&fields, "name") ?: "",
	};
	return 0;
}

static int start(struct transfer *transfer, struct file_access access, const char *const *words,
		 const struct pairs *metadata, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct command_plan plan = {
		.user = access.user, .workdir = "/", .plain_env = true, .takes_input = metadata};

	strings_add(&arena, &plan.args, INSIDE_DIRECTORY "/" INSIDE_NAME);
	for (; *words; words++) {
		if (strlen(*words) >= PATH_MAX)
			return fail_code(err, ENAMETOOLONG, "the path is too long");
		strings_add(&arena, &plan.args, *words);
	}
	for (size_t i = 0; metadata && i < metadata->count; i++)
		strings_add(&arena, &plan.args,
			    arena_printf(&arena, "%s=%s", metadata->items[i].key,
					 metadata->items[i].value));
	if (command_start(&transfer->command, access.tenancy, &plan, err) == 0)
		return 0;
	if (err->code == ENOENT)
		err->code = UNKNOWN_USER;
	return -1;
}

/* Returns 1 once there is output to take, and 0 at a good end. */
static int await_output(struct transfer *transfer, uint64_t deadline, struct error *err)
{
	struct command_event *event = &transfer->output;
	char complaint[256] = "";

	while (!event->size) {
		int news = command_next(&transfer->command, deadline, event, err);

		if (news <= COMMAND_QUIET)
			return news < 0 ? -1 : fail_code(err, ETIMEDOUT, "nothing has happened");
		if (news == COMMAND_STDERR) {
			(void)snprintf(complaint, sizeof(complaint), ": %.*s",
				       (int)strcspn(event->data, "\n"), event->data);
			event->size = 0;
		}
		if (news == COMMAND_ENDED && event->verdict == VERDICT_MEMORY)
			return fail_code(err, ENOSPC, "the workspace has run out of memory");
		if (news == COMMAND_ENDED && event->wait_status)
			return fail_code(err, EIO, "the file operation ended with status %d%s",
					 process_exit_code(event->wait_status), complaint);
		if (news == COMMAND_ENDED)
			return 0;
	}
	return 1;
}

/* Makes the record that long. Returns as await_output() does. */
static int gather(struct transfer *transfer, size_t length, uint64_t deadline, struct error *err)
{
	while (transfer->record.length < length) {
		int more = await_output(transfer, deadline, err);
		size_t size = MIN(transfer->output.size, length - transfer->record.length);

		if (more <= 0)
			return more;
		text_add_bytes(&transfer->record, transfer->output.data, size);
		transfer->output.data += size;
		transfer->output.size -= size;
	}
	return 1;
}

int transfer_next(struct transfer *transfer, uint64_t deadline, struct error *err)
{
	struct text *record = &transfer->record;
	uint32_t size;
	int more;

	if (!record->length) {
		arena_free(&transfer->arena);
		*record = (struct text){.arena = &transfer->arena};
	}
	more = gather(transfer, sizeof(size), deadline, err);
	if (more <= 0)
		return more;
	memcpy(&size, record->data, sizeof(size));
	if (size > INSIDE_RECORD_BYTES)
		return fail_code(err, EIO, "the file operation gave a record of %" PRIu32 " bytes",
				 size);
	more = gather(transfer, sizeof(size) + size, deadline, err);
	if (more <= 0)
		return more < 0 ? -1 : fail_code(err, EIO, "the file operation was cut short");
	record->length = 0;
	return file_entry_parse(&transfer->arena, record->data + sizeof(size), size,
				&transfer->entry, err) < 0
		       ? -1
		       : 1;
}

static int expect_entry(struct transfer *transfer, struct error *err)
{
	int more = transfer_next(transfer, NO_DEADLINE, err);

	return more > 0	  ? 0
	       : more < 0 ? -1
			  : fail_code(err, EIO, "the file operation said nothing");
}

static int begin(struct transfer *transfer, struct file_access access, const char *const *words,
		 struct error *err)
{
	return start(transfer, access, words, NULL, err) < 0 ? -1 : expect_entry(transfer, err);
}

/* A command that is closed before its end is killed, and the audit log would say so. */
static int expect_end(struct transfer *transfer, struct error *err)
{
	int more = await_output(transfer, NO_DEADLINE, err);

	return more > 0 ? fail_code(err, EIO, "the file operation said too much") : more;
}

void transfer_close(struct transfer *transfer)
{
	command_close(&transfer->command);
	arena_free(&transfer->arena);
	*transfer = (struct transfer){0};
}

static int fetch_entry(struct arena *arena, struct file_access access, const char *const *words,
		       struct file_entry *entry, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};
	uint32_t size;

	if (begin(&transfer, access, words, err) < 0 || expect_end(&transfer, err) < 0)
		return -1;
	memcpy(&size, transfer.record.data, sizeof(size));
	return file_entry_parse(arena, transfer.record.data + sizeof(size), size, entry, err);
}

static int run_silent(struct file_access access, const char *const *words, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};

	if (start(&transfer, access, words, NULL, err) < 0)
		return -1;
	return transfer_next(&transfer, NO_DEADLINE, err) < 0 ? -1 : 0;
}

int files_stat(struct arena *arena, struct file_access access, const char *path,
	       struct file_entry *entry, struct error *err)
{
	return fetch_entry(arena, access, WORDS("stat", path), entry, err);
}

int files_make_directory(struct arena *arena, struct file_access access, const char *path,
			 struct file_entry *entry, struct error *err)
{
	return fetch_entry(arena, access, WORDS("mkdir", path), entry, err);
}

int files_move(struct arena *arena, struct file_access access, const char *from, const char *to,
	       struct file_entry *entry, struct error *err)
{
	return fetch_entry(arena, access, WORDS("move", from, to), entry, err);
}

int files_remove(struct file_access access, const char *path, struct error *err)
{
	return run_silent(access, WORDS("remove", path), err);
}

int files_add_user(struct tenancy *tenancy, struct error *err)
{
	return run_silent((struct file_access){tenancy, "0"},
			  WORDS("add-user", tenancy->terms.user), err);
}

static const char *find_home(struct arena *arena, struct file_access access, struct error *err)
{
	struct tenancy *tenancy = access.tenancy;
	bool is_default = !access.user || text_equal(access.user, tenancy->terms.user);
	struct file_entry entry;

	if (is_default && tenancy->home)
		return tenancy->home;
	/* As at a login, a user whose home is missing starts at the top. */
	if (files_stat(arena, access, "~", &entry, err) < 0)
		return err->code == ENOENT ? "/" : NULL;
	if (is_default && !tenancy->home)
		tenancy->home = arena_strdup(&tenancy->arena, entry.path);
	return entry.path;
}

const char *files_resolve(struct arena *arena, struct file_access access, const char *path,
			  struct error *err)
{
	const char *home;

	if (path && path[0] == '/')
		return path;
	home = find_home(arena, access, err);
	if (!home || !path || text_equal(path, "~"))
		return home;
	return arena_printf(arena, "%s/%s", home, text_after(path, "~/") ?: path);
}

int files_list(struct transfer *transfer, struct file_access access, const char *path,
	       uint32_t depth, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	return begin(transfer, access, WORDS("list", path, arena_printf(&arena, "%" PRIu32, depth)),
		     err);
}

int files_watch(struct transfer *transfer, struct file_access access, const char *path,
		bool recursive, struct error *err)
{
	return begin(transfer, access, WORDS("watch", path, recursive ? "recursive" : NULL), err);
}

int files_read(struct transfer *transfer, struct file_access access, const char *path,
	       struct error *err)
{
	return begin(transfer, access, WORDS("read", path), err);
}

ssize_t transfer_read(struct transfer *transfer, const char **data, struct error *err)
{
	int more = await_output(transfer, NO_DEADLINE, err);
	size_t size = transfer->output.size;

	*data = transfer->output.data;
	transfer->output.size = 0;
	return more > 0 ? (ssize_t)size : more;
}

int files_write(struct transfer *transfer, struct file_access access, const char *path,
		const struct pairs *metadata, struct error *err)
{
	return start(transfer, access, WORDS("write", path), metadata ?: &(struct pairs){0}, err);
}

static int send_piece(struct transfer *transfer, const void *data, uint32_t size, struct error *err)
{
	if (command_write(&transfer->command, &size, sizeof(size), err) == 0 &&
	    command_write(&transfer->command, data, size, err) == 0)
		return 0;
	/* It has given up, and has said why. */
	if (err->code == EPIPE && expect_entry(transfer, err) == 0)
		return fail_code(err, EIO, "the file operation ended early");
	return -1;
}

int transfer_write(struct transfer *transfer, const void *data, size_t size, struct error *err)
{
	for (size_t sent = 0; sent < size; sent += PARCEL_BYTES)
		if (send_piece(transfer, (const char *)data + sent,
			       (uint32_t)MIN(size - sent, PARCEL_BYTES), err) < 0)
			return -1;
	return 0;
}

/* From here on the file is being replaced, which a client that goes must not cut short. */
int transfer_finish(struct transfer *transfer, struct error *err)
{
	transfer->command.link.steadfast = true;
	if (send_piece(transfer, NULL, 0, err) < 0 || expect_entry(transfer, err) < 0)
		return -1;
	return expect_end(transfer, err);
}
