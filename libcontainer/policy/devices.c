/* Devices: only those that every container has, and those that the policy lists. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "policy/needs.h"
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

/* Engines send a rule with each node, and to the user those are one thing. */
static bool has_node(const struct devices *nodes, const struct device_rule *rule)
{
	FOR_EACH(node, nodes)
		if (node->type != 'p' && rule->type == (node->type == 'b' ? 'b' : 'c') &&
		    number_matches(node->major, rule->major) &&
		    number_matches(node->minor, rule->minor))
			return true;
	return false;
}

static struct way_out list_device(const struct pass *pass, const struct device_rule *device,
				  struct needs needs)
{
	return LIST("devices.allow", format_device(pass->arena, device), .needs = needs);
}

static bool is_open_to_all(mode_t mode)
{
	return (mode & (S_IROTH | S_IWOTH)) == (S_IROTH | S_IWOTH);
}

static struct device_rule numbered(int type, uint32_t major_number, uint32_t minor_number)
{
	return (struct device_rule){
		.type = type, .major = {major_number, true}, .minor = {minor_number, true}};
}

static void check_rule(const struct pass *pass, struct device_rule rule)
{
	const struct needs to_make_node = {NEED_HOST_ROOT | NEED_MKNOD,
					   "only the host's root can make the node"};
	struct way_out all = LIST("devices.allow", "c *:*", .needs = to_make_node);

	if (rule.type == 'c' || rule.type == 'b') {
		if (!find_device(standard_devices, &rule) && !find_device(usual_rules, &rule) &&
		    !is_listed(pass, &rule))
			pass_refuse(pass, list_device(pass, &rule, to_make_node),
				    "a rule that opens the device %s",
				    format_device(pass->arena, &rule));
	} else if (!is_listed(pass, &(struct device_rule){.type = 'c'}) ||
		   !is_listed(pass, &(struct device_rule){.type = 'b'})) {
		/* Cgroup v1 ignores the numbers and the access of such a rule. */
		all.verb = "list \"c *:*\" and \"b *:*\" under";
		advice_list(pass->arena, &all.more, all.key, "b *:*", NULL);
		pass_refuse(pass, all, "a rule that opens every device");
	}
}

/* `nodes` are judged already. */
static void restrict_rules(const struct pass *pass, const struct devices *nodes,
			   struct device_rules *rules)
{
	struct device_rules kept = {0};

	FOR_EACH(rule, rules) {
		bool only_makes_nodes =
			text_equal(rule->access, "m") && (rule->type == 'c' || rule->type == 'b');

		if (rule->allow && find_device(host_console, rule) && !is_listed(pass, rule))
			continue;
		if (rule->allow && !only_makes_nodes && !has_node(nodes, rule))
			check_rule(pass, *rule);
		*list_add(pass->arena, &kept) = *rule;
	}
	if (kept.count != rules->count)
		pass_note(pass, "devices.allow",
			  "the rule that opens the host's console is dropped");
	*rules = kept;
}

void restrict_device_rules(const struct pass *pass, struct device_rules *rules)
{
	if (pass->policy->devices.restricted)
		restrict_rules(pass, &(struct devices){0}, rules);
}

void restrict_bound_device(const struct pass *pass, const struct source_facts *source)
{
	struct device_rule device =
		numbered(S_ISCHR(source->mode) ? 'c' : 'b', major(source->device_number),
			 minor(source->device_number));

	if (pass->policy->devices.restricted && !find_device(standard_devices, &device) &&
	    !is_listed(pass, &device))
		pass_refuse(pass,
			    list_device(pass, &device,
					(struct needs){
						is_open_to_all(source->mode) ? 0 : NEED_HOST_ROOT,
						"a bound node has the host's ids"}),
			    "to bind the device \"%s\"", source->place.path);
}

void restrict_devices(const struct pass *pass, struct spec *spec)
{
	if (!pass->policy->devices.restricted)
		return;
	FOR_EACH(node, &spec->platform.devices) {
		struct device_rule device =
			numbered(node->type == 'b' ? 'b' : 'c', node->major, node->minor);
		const struct known_device *standard = find_device(standard_devices, &device);
		bool closed = node->file_mode.set && !is_open_to_all(node->file_mode.value);

		if (node->type != 'p' && !(standard && text_equal(standard->path, node->path)) &&
		    !is_listed(pass, &device))
			pass_refuse(pass,
				    list_device(pass, &device,
						(struct needs){closed ? NEED_ROOT : 0,
							       "the node is closed to others"}),
				    "the device \"%s\"", node->path);
	}
	restrict_rules(pass, &spec->platform.devices, &spec->platform.resources.devices);
	FOR_EACH(device, &spec->platform.net_devices)
		if (!strings_contain(&pass->policy->devices.allow_network, device->host_name))
			pass_refuse(pass, LIST_IT("devices.allow_network", device->host_name),
				    "to take the network interface \"%s\" from the host",
				    device->host_name);
}
