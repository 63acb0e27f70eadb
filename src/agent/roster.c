#include "agent/roster.h"

#include "base/collections.h"

static void drop_oldest(GQueue *entries)
{
    struct roster_entry *entry = g_queue_pop_head_link(entries)->data;
    pb_free(entry->process);
    g_bytes_unref(entry->order);
    g_free(entry);
}

static void retain(struct roster_section *section, int64_t retained)
{
    section->retained = retained;
    while (section->ended.length > retained)
        drop_oldest(&section->ended);
}

void roster_set_retained(struct roster *roster, const struct settings *settings)
{
    retain(&roster->executors, settings->listed_executors);
    retain(&roster->drivers, settings->listed_drivers);
}

void roster_clear(struct roster *roster)
{
    GQueue *queues[] = {&roster->executors.live, &roster->executors.ended, &roster->drivers.live,
                        &roster->drivers.ended};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        while (queues[i]->length > 0)
            drop_oldest(queues[i]);
}

static struct roster_section *section_of(struct roster *roster, const Fs__Process *process)
{
    return process->id->driver ? &roster->drivers : &roster->executors;
}

struct roster_entry *roster_add(struct roster *roster, const Fs__Process *process, GBytes *order)
{
    struct roster_entry *entry = g_new(struct roster_entry, 1);
    *entry = (struct roster_entry){.process = pb_copy(process), .order = g_bytes_ref(order)};
    queue_append(&section_of(roster, process)->live, &entry->node, entry);
    return entry;
}

void roster_update(struct roster *roster, struct roster_entry *entry,
                   const Fs__ProcessStatus *status)
{
    pb_free(entry->process->status);
    entry->process->status = pb_copy(status);
    if (!process_has_ended(status))
        return;
    struct roster_section *section = section_of(roster, entry->process);
    section->end_counts[status->state]++;
    g_queue_unlink(&section->live, &entry->node);
    queue_append(&section->ended, &entry->node, entry);
    if (section->ended.length > section->retained)
        drop_oldest(&section->ended);
}

static Fs__ResourceAddresses *addresses_held(GPtrArray *allocations, char *name)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new();
    FOR_EACH_VALUE (Fs__Allocation, allocation, allocations) {
        const Fs__ResourceAddresses *held = allocation_find(allocation, name);
        for (size_t i = 0; held && i < held->n_addresses; i++)
            g_ptr_array_add(addresses, held->addresses[i]);
    }
    return pb_copy(PB(ResourceAddresses, .name = name, PB_ARRAY(addresses, addresses)));
}

Fs__Allocation *roster_usage(const struct roster *roster, const Fs__Allocation *capacity)
{
    g_autoptr(GPtrArray) allocations = g_ptr_array_new();
    FOR_EACH (struct roster_entry, entry, &roster->executors.live)
        g_ptr_array_add(allocations, entry->process->allocation);
    FOR_EACH (struct roster_entry, entry, &roster->drivers.live)
        g_ptr_array_add(allocations, entry->process->allocation);

    g_autoptr(GPtrArray) resources = g_ptr_array_new_with_free_func(pb_free);
    for (size_t i = 0; i < capacity->n_resources; i++)
        g_ptr_array_add(resources, addresses_held(allocations, capacity->resources[i]->name));
    Fs__Allocation *usage = pb_copy(PB(Allocation, PB_ARRAY(resources, resources)));
    FOR_EACH_VALUE (Fs__Allocation, allocation, allocations) {
        usage->cores += allocation->cores;
        usage->memory_mb += allocation->memory_mb;
    }
    return usage;
}
