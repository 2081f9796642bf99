#include "ids/maps.h"

#include <endian.h>
#include <linux/capability.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/param.h>

static bool mappings_equal(const struct id_mappings *a, const struct id_mappings *b)
{
	return a->count == b->count &&
	       (!a->count || memcmp(a->items, b->items, a->count * sizeof(*a->items)) == 0);
}

bool id_maps_equal(const struct id_maps *a, const struct id_maps *b)
{
	return mappings_equal(&a->uids, &b->uids) && mappings_equal(&a->gids, &b->gids);
}

static struct id_mappings invert(struct arena *arena, const struct id_mappings *mappings)
{
	struct id_mappings inverse = {0};

	FOR_EACH(line, mappings)
		*list_add(arena, &inverse) =
			(struct id_mapping){line->host_id, line->container_id, line->size};
	return inverse;
}

struct id_maps id_maps_invert(struct arena *arena, const struct id_maps *maps)
{
	return (struct id_maps){invert(arena, &maps->uids), invert(arena, &maps->gids)};
}

static struct id_mappings compose(struct arena *arena, const struct id_mappings *firsts,
				  const struct id_mappings *seconds)
{
	struct id_mappings composed = {0};

	FOR_EACH(first, firsts) {
		FOR_EACH(second, seconds) {
			uint32_t start = MAX(first->host_id, second->container_id);
			uint32_t end = MIN(first->host_id + first->size,
					   second->container_id + second->size);

			if (start < end)
				*list_add(arena, &composed) = (struct id_mapping){
					first->container_id + (start - first->host_id),
					second->host_id + (start - second->container_id),
					end - start};
		}
	}
	return composed;
}

struct id_maps id_maps_compose(struct arena *arena, const struct id_maps *first,
			       const struct id_maps *second)
{
	return (struct id_maps){compose(arena, &first->uids, &second->uids),
				compose(arena, &first->gids, &second->gids)};
}

static uint32_t apply(const struct id_mappings *mappings, uint32_t id)
{
	uint32_t mapped;

	return id_mappings_to_host(mappings, id, &mapped) ? mapped : id;
}

struct owner id_maps_apply(const struct id_maps *maps, struct owner owner)
{
	return (struct owner){apply(&maps->uids, owner.uid), apply(&maps->gids, owner.gid)};
}

static void apply_to_acl(const struct id_maps *maps, char *value, size_t size)
{
	struct posix_acl_xattr_entry entry;

	for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof(entry) <= size;
	     at += sizeof(entry)) {
		memcpy(&entry, value + at, sizeof(entry));
		if (le16toh(entry.e_tag) == ACL_USER)
			entry.e_id = htole32(apply(&maps->uids, le32toh(entry.e_id)));
		if (le16toh(entry.e_tag) == ACL_GROUP)
			entry.e_id = htole32(apply(&maps->gids, le32toh(entry.e_id)));
		memcpy(value + at, &entry, sizeof(entry));
	}
}

/* Revision 3 names a root. For the root 0, the kernel itself writes revision 2, which does not. */
static size_t apply_to_capability(const struct id_maps *maps, void *value)
{
	struct vfs_ns_cap_data data;

	memcpy(&data, value, sizeof(data));
	data.rootid = htole32(apply(&maps->uids, le32toh(data.rootid)));
	if (!data.rootid)
		data.magic_etc = htole32(VFS_CAP_REVISION_2 |
					 (le32toh(data.magic_etc) & VFS_CAP_FLAGS_MASK));
	memcpy(value, &data, sizeof(data));
	return data.rootid ? XATTR_CAPS_SZ_3 : XATTR_CAPS_SZ_2;
}

size_t id_maps_apply_to_attribute(const struct id_maps *maps, const char *name, void *value,
				  size_t size)
{
	if (text_equal(name, "security.capability") && size == XATTR_CAPS_SZ_3)
		return apply_to_capability(maps, value);
	if (text_after(name, "system.posix_acl_"))
		apply_to_acl(maps, value, size);
	return size;
}

int id_maps_to_host(const struct id_maps *maps, bool group, uint32_t id, uint32_t *host_id,
		    struct error *err)
{
	if (!maps)
		*host_id = id;
	else if (!id_mappings_to_host(group ? &maps->gids : &maps->uids, id, host_id))
		return fail(err, "the %s %u is not mapped", group ? "gid" : "uid", id);
	return 0;
}
