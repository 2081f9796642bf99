/* Devices: only those that every container has, and those that the policy lists. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "policy/steps.h"
#include "policy/values.h"

#define ANY (-1)

struct known_device {
	int64_t major, minor;
	const char *path;
};

/* All are character devices. */
static const struct known_device standard_devices[] = {
	{1, 3, "/dev/null"},	{1, 5, "/dev/zero"}, {1, 7, "/dev/full"}, {1, 8, "/dev/random"},
	{1, 9, "/dev/urandom"}, {5, 0, "/dev/tty"},  {5, 2, "/dev/ptmx"}, {0},
};

/* Every container's cgroup has these rules: its own terminals, and tun, for which it has no node.
 */
static const struct known_device usual_rules[] = {{136, ANY}, {10, 200}, {0}};

/* Engines send a rule for the host's console unasked. A container's own is a terminal. */
static const struct known_device host_console[] = {{5, 1}, {0}};

static bool number_matches(int64_t pattern, struct optional_i64 number)
{
	return pattern == ANY || (number.set && number.value == pattern);
}

static const struct known_device *find_device(const struct known_device *table,
					      const struct device_rule *device)
{
	for (; device->type == 'c' && table->major; table++)
		if (number_matches(table->major, device->major) &&
		    number_matches(table->minor, device->minor))
			return table;
	return NULL;
}

static bool is_listed(const struct pass *pass, const struct device_rule *device)
{
	FOR_EACH(listed, &pass->policy->devices.allow)
		if (listed->type == device->type &&
		    number_matches(listed->major.set ? listed->major.value : ANY, device->major) &&
		    number_matches(listed->minor.set ? listed->minor.value : ANY, device->minor))
			return true;
	return false;
}

static void refuse_device(const struct pass *pass, const struct device_rule *device,
			  const char *what)
{
	pass_refuse(
		pass,
		arena_printf(pass->arena, "list \"%s\" under", format_device(pass->arena, device)),
		"devices.allow", "%s", what);
}

static struct device_rule numbered(int type, uint32_t major_number, uint32_t minor_number)
{
	return (struct device_rule){
		.type = type, .major = {major_number, true}, .minor = {minor_number, true}};
}

static void check_rule(const struct pass *pass, struct device_rule rule)
{
	if (rule.type == 'c' || rule.type == 'b') {
		if (!find_device(standard_devices, &rule) && !find_device(usual_rules, &rule) &&
		    !is_listed(pass, &rule))
			refuse_device(pass, &rule, "a rule that opens an extra device");
	} else if (!is_listed(pass, &(struct device_rule){.type = 'c'}) ||
		   !is_listed(pass, &(struct device_rule){.type = 'b'})) {
		/* Cgroup v1 ignores the numbers and the access of such a rule. */
		pass_refuse(pass, "list \"c *:*\" and \"b *:*\" under", "devices.allow",
			    "a rule that opens every device");
	}
}

void restrict_device_rules(const struct pass *pass, struct device_rules *rules)
{
	struct device_rules kept = {0};

	if (!pass->policy->devices.restricted)
		return;
	FOR_EACH(rule, rules) {
		bool only_makes_nodes =
			text_equal(rule->access, "m") && (rule->type == 'c' || rule->type == 'b');

		if (rule->allow && find_device(host_console, rule) && !is_listed(pass, rule))
			continue;
		if (rule->allow && !only_makes_nodes)
			check_rule(pass, *rule);
		*list_add(pass->arena, &kept) = *rule;
	}
	if (kept.count != rules->count)
		pass_note(pass, "devices.allow",
			  "the rule that opens the host's console is dropped");
	*rules = kept;
}

void restrict_bound_device(const struct pass *pass, const struct source_facts *source)
{
	struct device_rule device =
		numbered(S_ISCHR(source->mode) ? 'c' : 'b', major(source->device_number),
			 minor(source->device_number));

	if (pass->policy->devices.restricted && !find_device(standard_devices, &device) &&
	    !is_listed(pass, &device))
		refuse_device(
			pass, &device,
			arena_printf(pass->arena, "to bind the device \"%s\"", source->place.path));
}

void restrict_devices(const struct pass *pass, struct spec *spec)
{
	if (!pass->policy->devices.restricted)
		return;
	FOR_EACH(node, &spec->platform.devices) {
		struct device_rule device =
			numbered(node->type == 'b' ? 'b' : 'c', node->major, node->minor);
		const struct known_device *standard = find_device(standard_devices, &device);

		if (node->type != 'p' && !(standard && text_equal(standard->path, node->path)) &&
		    !is_listed(pass, &device))
			refuse_device(pass, &device,
				      arena_printf(pass->arena, "the device \"%s\"", node->path));
	}
	restrict_device_rules(pass, &spec->platform.resources.devices);
	FOR_EACH(device, &spec->platform.net_devices)
		if (!strings_contain(&pass->policy->devices.allow_network, device->host_name))
			pass_refuse(pass, LIST_IT, "devices.allow_network",
				    "to take the network interface \"%s\" from the host",
				    device->host_name);
}
