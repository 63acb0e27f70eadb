#include "cluster/state/booking.h"

enum {
    /* Well within what a link holds for a peer that is slow to read. */
    MAX_UNANSWERED_ORDERS_SIZE = 16 << 20,
    /* Leaves room in a worker's record for its description, and for one booking as large. */
    MAX_BOOKINGS_SIZE = MAX_RECORD_SIZE - 200 * 1000,
};

/* The addresses of one resource that no booking holds, in the worker's order. They are borrowed. */
static GPtrArray *free_addresses(const struct worker *worker, const char *name)
{
    GPtrArray *addresses = g_ptr_array_new();
    const Fs__ResourceAddresses *all = allocation_find(worker->description->capacity, name);
    if (!all)
        return addresses;

    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (struct booking, booking, &worker->bookings) {
        const Fs__ResourceAddresses *held = allocation_find(booking->process->allocation, name);
        for (size_t i = 0; held && i < held->n_addresses; i++)
            g_hash_table_add(taken, held->addresses[i]);
    }
    for (size_t i = 0; i < all->n_addresses; i++) {
        if (g_hash_table_add(taken, all->addresses[i]))
            g_ptr_array_add(addresses, all->addresses[i]);
    }
    return addresses;
}

/* Appends to @resources, an array of owned messages, up to @most free addresses of @name. */
static void take_addresses(GPtrArray *resources, const struct worker *worker, char *name,
                           unsigned most)
{
    g_autoptr(GPtrArray) addresses = free_addresses(worker, name);
    g_ptr_array_set_size(addresses, (int)MIN(addresses->len, most));
    g_ptr_array_add(resources,
                    pb_copy(PB(ResourceAddresses, .name = name, PB_ARRAY(addresses, addresses))));
}

static bool can_run(const struct worker *worker, const struct need *need)
{
    if (!peer_is_spark(&worker->peer))
        return !need->spark || !worker->description->lacks_spark;
    return need->dialect && g_str_has_prefix(worker->peer.endpoint->spark_dialect, need->dialect);
}

/* A stock worker cannot tell two copies of a driver apart. */
static bool may_have_old_copy(const struct worker *worker, const struct need *need)
{
    return need->rerun && peer_is_spark(&worker->peer) &&
           booking_find(worker, PB(ProcessId, .driver = true, .owner = (char *)need->rerun));
}

static void narrow(struct room *room, int64_t processes, enum limit limit, const char *resource)
{
    if (MAX(processes, 0) < room->processes)
        *room = (struct room){MAX(processes, 0), limit, resource};
}

static int64_t count_addresses(const struct worker *worker, const char *name, bool idle)
{
    if (idle) {
        const Fs__ResourceAddresses *all = allocation_find(worker->description->capacity, name);
        return all ? (int64_t)all->n_addresses : 0;
    }
    g_autoptr(GPtrArray) addresses = free_addresses(worker, name);
    return addresses->len;
}

static struct room measure(const struct worker *worker, const struct need *need, bool idle)
{
    const Fs__Allocation *all = worker->description->capacity;
    struct room room = {can_run(worker, need) ? INT64_MAX : 0, LIMIT_KIND, NULL};
    narrow(&room, (idle ? all->cores : worker->free_cores) / need->cores, LIMIT_CORES, NULL);
    narrow(&room, (idle ? all->memory_mb : worker->free_memory_mb) / need->memory_mb, LIMIT_MEMORY,
           NULL);
    for (size_t i = 0; i < need->n_resources && room.processes > 0; i++) {
        const Fs__ResourceAmount *wanted = need->resources[i];
        narrow(&room, count_addresses(worker, wanted->name, idle) / wanted->amount, LIMIT_RESOURCE,
               wanted->name);
    }
    return room;
}

struct room booking_room(const struct worker *worker, const struct need *need)
{
    struct room room = measure(worker, need, false);
    int64_t bookings = MAX_BOOKINGS_PER_WORKER - (int64_t)worker->bookings.length;
    bool must_wait = worker->unanswered_orders_size > MAX_UNANSWERED_ORDERS_SIZE ||
                     worker->bookings_size > MAX_BOOKINGS_SIZE || may_have_old_copy(worker, need);
    narrow(&room, must_wait ? 0 : bookings, LIMIT_BOOKINGS, NULL);
    return room;
}

struct room booking_room_when_idle(const struct worker *worker, const struct need *need)
{
    return measure(worker, need, true);
}

struct booking *booking_make(struct worker *worker, const Fs__ProcessId *id, uint32_t profile_id,
                             const struct need *need)
{
    g_autoptr(GPtrArray) resources = g_ptr_array_new_with_free_func(pb_free);
    for (size_t i = 0; i < need->n_resources; i++)
        take_addresses(resources, worker, need->resources[i]->name, need->resources[i]->amount);
    Fs__Allocation *allocation = PB(Allocation, .cores = need->cores, .memory_mb = need->memory_mb,
                                    PB_ARRAY(resources, resources));
    return booking_restore(worker, PB(Process, .id = (Fs__ProcessId *)id, .allocation = allocation,
                                      .profile_id = profile_id));
}

void booking_order_launch(struct booking *booking, const void *order)
{
    struct worker *worker = booking->worker;
    send_after_commit(worker->peer.cluster, worker->peer.link, order);
    /* A stock worker says nothing of a driver until it ends. */
    if (!booking->driver || !peer_is_spark(&worker->peer))
        booking->order_size = pb_size(order);
    worker->unanswered_orders_size += booking->order_size;
}

void booking_on_reported(struct booking *booking)
{
    struct worker *worker = booking->worker;
    if (worker->unanswered_orders_size > MAX_UNANSWERED_ORDERS_SIZE)
        worker_update_offer(worker);
    worker->unanswered_orders_size -= booking->order_size;
    booking->order_size = 0;
}

struct booking *booking_restore(struct worker *worker, const Fs__Process *process)
{
    struct booking *booking = g_new(struct booking, 1);
    *booking = (struct booking){
        .worker = worker,
        .process = pb_copy(PB(Process, .id = process->id, .allocation = process->allocation,
                              .profile_id = process->profile_id)),
        .since_ms = worker->peer.cluster->awake_ms,
        .made_after = worker->peer.announcements,
    };
    queue_append(&worker->bookings, &booking->worker_node, booking);
    booking->size = pb_size(booking->process);
    worker->bookings_size += booking->size;
    worker->free_cores -= process->allocation->cores;
    worker->free_memory_mb -= process->allocation->memory_mb;
    worker_update_offer(worker);
    return booking;
}

struct booking *booking_find(const struct worker *worker, const Fs__ProcessId *id)
{
    Fs__ProcessId sought = *id;
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (id->driver && peer_is_spark(&worker->peer))
            sought.number = booking->process->id->number;
        if (process_id_equal(booking->process->id, &sought))
            return booking;
    }
    return NULL;
}

Fs__Placement *booking_placement(const struct booking *booking, const Fs__ProcessStatus *status)
{
    const Fs__WorkerDescription *worker = booking->worker->description;
    Fs__Process process = *booking->process;
    process.status = (Fs__ProcessStatus *)status;
    return pb_copy(PB(Placement, .process = &process, .worker_id = worker->id,
                      .worker_web_ui_url = worker->web_ui_url));
}

void booking_release(struct booking *booking)
{
    struct worker *worker = booking->worker;
    booking_on_reported(booking);
    g_queue_unlink(&worker->bookings, &booking->worker_node);
    worker->bookings_size -= booking->size;
    worker->free_cores += booking->process->allocation->cores;
    worker->free_memory_mb += booking->process->allocation->memory_mb;
    worker_update_offer(worker);
    pb_free(booking->process);
    g_free(booking);
}

Fs__Allocation *booking_remainder(const struct worker *worker)
{
    const Fs__Allocation *capacity = worker->description->capacity;
    g_autoptr(GPtrArray) resources = g_ptr_array_new_with_free_func(pb_free);
    for (size_t i = 0; i < capacity->n_resources; i++)
        take_addresses(resources, worker, capacity->resources[i]->name, G_MAXINT);
    return pb_copy(PB(Allocation, .cores = (int32_t)worker->free_cores,
                      .memory_mb = (int32_t)worker->free_memory_mb,
                      PB_ARRAY(resources, resources)));
}
