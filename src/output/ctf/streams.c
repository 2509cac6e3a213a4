#include "output/ctf/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "output/ctf/trace_folder.h"

// A packet ends with the event that takes it past this size.
#define PACKET_SIZE (448 * KIB)
// With many CPUs, all packets end early when together they pass this.
#define MAX_HELD_BYTES (32 * MIB)
// Linux's own limit. Events of any other CPU go with those that have none, into CPU 0's stream.
#define MAX_CPUS 8192
// Readers add the offset of the clock to a time, in 63 bits. A later time than this is nonsense.
#define LATEST_TIME (UINT64_C(1) << 62)

struct __attribute__((packed)) packet_header {
    uint32_t magic, stream_class;
    uint64_t begin_time, end_time;
    uint64_t content_bits, packet_bits;
    uint64_t discarded; // In all the stream, up to the packet's end.
    uint32_t cpu;
};

struct __attribute__((packed)) event_header {
    uint32_t class_id;
    uint64_t time;
};

struct ctf_stream {
    uint32_t cpu;
    bool has_file;
    uint64_t begin_time, end_time, discarded;
    struct buffer packet; // Empty, or room for a header and then events.
};

// No file stays open, as there may be more CPUs than descriptors.
struct error *ctf_append_to_file(struct destination folder, const char *name, struct span bytes)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder.name, name);
    int fd = openat(folder.fd, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(errno, "%s: cannot create", path);
    struct error *error = file_write(fd, path, bytes);
    if (close(fd) < 0 && errno != EINTR && !error)
        return error_system(errno, "%s: cannot write", path);
    return error;
}

static void begin_packet(struct ctf_streams *streams, struct ctf_stream *stream, uint64_t time)
{
    buffer_fill(&stream->packet, 0, sizeof(struct packet_header));
    streams->held_bytes += sizeof(struct packet_header);
    stream->begin_time = stream->end_time = time;
}

static struct error *end_packet(struct ctf_streams *streams, struct ctf_stream *stream)
{
    struct buffer *packet = &stream->packet;
    TRY(buffer_check(packet));
    if (!packet->size)
        return NULL;
    struct packet_header header = {.magic = CTF_PACKET_MAGIC,
                                   .begin_time = stream->begin_time,
                                   .end_time = stream->end_time,
                                   .content_bits = 8 * packet->size,
                                   .packet_bits = 8 * packet->size,
                                   .discarded = stream->discarded,
                                   .cpu = stream->cpu};
    buffer_patch(packet, 0, &header, sizeof header);
    // As in perf's traces, streams are numbered in the order of their first use.
    char name[32];
    snprintf(name, sizeof name, "perf_stream_%u", (unsigned)(stream - streams->streams.items));
    TRY(ctf_append_to_file(streams->folder, name, buffer_span(packet)));
    streams->held_bytes -= packet->size;
    packet->size = 0;
    stream->has_file = true;
    return NULL;
}

static struct error *end_all_packets(struct ctf_streams *streams)
{
    VECTOR_FOR_EACH(stream, &streams->streams) {
        TRY(end_packet(streams, stream));
        buffer_free(&stream->packet);
    }
    return NULL;
}

// Readers tell of a loss where the count rises from one packet to the next, so it gets an empty
// packet that lasts from the stream's previous event until the loss was noted.
static struct error *add_loss(struct ctf_streams *streams, struct ctf_stream *stream,
                              uint64_t count)
{
    if (!stream->has_file && !stream->packet.size)
        begin_packet(streams, stream, streams->now);
    TRY(end_packet(streams, stream));
    begin_packet(streams, stream, stream->end_time);
    stream->end_time = streams->now;
    streams->lost += count;
    stream->discarded += MINIMUM(count, INT64_MAX - stream->discarded);
    return end_packet(streams, stream);
}

static struct error *add_event(struct ctf_streams *streams, struct ctf_stream *stream,
                               const struct ctf_entry *entry, struct span fields)
{
    if (!stream->packet.size)
        begin_packet(streams, stream, streams->now);
    struct event_header header = {entry->class_id, streams->now};
    buffer_append(&stream->packet, &header, sizeof header);
    buffer_append_span(&stream->packet, fields);
    stream->end_time = streams->now;
    streams->held_bytes += sizeof header + fields.size;
    streams->totals.bytes += entry->record_size;
    streams->totals.samples += entry->kind == ENTRY_SAMPLE;
    streams->totals.non_samples += entry->kind == ENTRY_NON_SAMPLE;
    if (streams->held_bytes > MAX_HELD_BYTES)
        return end_all_packets(streams);
    return stream->packet.size >= PACKET_SIZE ? end_packet(streams, stream) : NULL;
}

// NULL without memory.
static struct ctf_stream *find_stream(struct ctf_streams *streams, uint32_t cpu)
{
    cpu = cpu < MAX_CPUS ? cpu : 0;
    const size_t *found = stream_of_cpu_find(&streams->of_cpu, cpu);
    if (LIKELY(found))
        return &streams->streams.items[*found];
    if (!vector_push(&streams->streams, (struct ctf_stream){.cpu = cpu}))
        return NULL;
    size_t *index = stream_of_cpu_insert(&streams->of_cpu, cpu, NULL);
    if (!index)
        return NULL;
    *index = streams->streams.count - 1;
    return vector_last(&streams->streams);
}

struct error *ctf_streams_add(struct ctf_streams *streams, struct span entries)
{
    for (const uint8_t *at = entries.bytes; at != entries.bytes + entries.size;) {
        struct ctf_entry entry;
        memcpy(&entry, at, sizeof entry);
        struct span fields = {at + sizeof entry, entry.fields_size};
        at = fields.bytes + fields.size;
        // Readers refuse a time that goes backwards, so such an event takes that of the last.
        if (entry.time <= LATEST_TIME)
            streams->now = MAXIMUM(streams->now, entry.time);
        struct ctf_stream *stream = find_stream(streams, entry.cpu);
        TRY_ALLOC(stream);
        TRY(entry.kind == ENTRY_LOSS ? add_loss(streams, stream, span_u64(fields, 0))
                                     : add_event(streams, stream, &entry, fields));
    }
    return NULL;
}

struct error *ctf_streams_finish(struct ctf_streams *streams, uint64_t all_lost)
{
    if (all_lost > streams->lost) {
        struct ctf_stream *first =
            streams->streams.count ? streams->streams.items : find_stream(streams, 0);
        TRY_ALLOC(first);
        TRY(add_loss(streams, first, all_lost - streams->lost));
    }
    return end_all_packets(streams);
}

void ctf_streams_free(struct ctf_streams *streams)
{
    VECTOR_FOR_EACH(stream, &streams->streams)
        buffer_free(&stream->packet);
    vector_free(&streams->streams);
    stream_of_cpu_free(&streams->of_cpu);
}
