// A stand-in for Kinect20.dll: one tracked body and a patterned picture, 30 times a second.
// It counts references, and can be unplugged or made to fail.

#include <stdint.h>
#include <string.h>
#include <windows.h>

#define EXPORT __declspec(dllexport)
#define TICKS_PER_FRAME 333333

typedef struct { void **table; int index; } Object;
typedef struct { float x, y, z; } Point;
typedef struct { int32_t type; Point position; int32_t state; } Joint;

EXPORT int references, fewest_references, is_open;
EXPORT HRESULT failure;

static void *sensor_table[32], *body_source_table[16], *colour_source_table[16], *mapper_table[16],
    *body_reader_table[16], *colour_reader_table[16], *body_frame_table[16],
    *colour_frame_table[16], *body_table[32];
static Object sensor = {sensor_table}, body_source = {body_source_table},
              colour_source = {colour_source_table}, mapper = {mapper_table},
              body_reader = {body_reader_table}, colour_reader = {colour_reader_table},
              body_frame = {body_frame_table}, colour_frame = {colour_frame_table}, bodies[6];

static HRESULT query(Object *self, void *id, void **out) { *out = NULL; return E_NOINTERFACE; }
static ULONG add_ref(Object *self) { return ++references; }
static ULONG release(Object *self) {
  if (--references < fewest_references) fewest_references = references;
  return 1;
}
static HRESULT give(Object *object, Object **out) { add_ref(*out = object); return S_OK; }

static HRESULT open_sensor(Object *self) { is_open = 1; return S_OK; }
static HRESULT close_sensor(Object *self) { is_open = 0; return S_OK; }
static HRESULT get_body_source(Object *self, Object **out) { return give(&body_source, out); }
static HRESULT get_colour_source(Object *self, Object **out) { return give(&colour_source, out); }
static HRESULT get_mapper(Object *self, Object **out) { return give(&mapper, out); }
static HRESULT open_bodies(Object *self, Object **out) { return give(&body_reader, out); }
static HRESULT open_colour(Object *self, Object **out) { return give(&colour_reader, out); }

static HRESULT acquire(Object *reader, Object **out) {
  int number = GetTickCount() / 33;
  if (failure) return failure;
  if (!is_open || number == reader->index) return E_PENDING;
  Object *frame = reader == &body_reader ? &body_frame : &colour_frame;
  frame->index = reader->index = number;
  return give(frame, out);
}
static HRESULT get_time(Object *frame, int64_t *out) {
  *out = (int64_t)frame->index * TICKS_PER_FRAME;
  return S_OK;
}
static HRESULT get_bodies(Object *self, UINT capacity, Object **out) {
  if (capacity != 6) return E_INVALIDARG;
  for (int i = 0; i < 6; i++) {
    bodies[i] = (Object){body_table, i};
    if (!out[i]) give(&bodies[i], &out[i]);
  }
  return S_OK;
}
static HRESULT is_tracked(Object *body, BOOLEAN *out) { *out = body->index == 2; return S_OK; }
static HRESULT get_id(Object *body, uint64_t *out) { *out = (1ULL << 56) + body->index; return S_OK; }
static HRESULT get_joints(Object *body, UINT capacity, Joint *out) {
  if (capacity != 25) return E_INVALIDARG;
  out[3] = (Joint){3, {0.25f, 0.5f, 2.0f}, 2};
  return S_OK;
}
static HRESULT map_point(Object *self, Point point, float *out) {
  out[0] = 960 + 1064 * point.x / point.z;
  out[1] = 540 - 1064 * point.y / point.z;
  return S_OK;
}
static HRESULT copy_picture(Object *frame, UINT capacity, BYTE *out, int format) {
  if (capacity != 1920 * 1080 * 4 || format != 3) return E_INVALIDARG;
  memset(out, 7, capacity);
  out[capacity - 2] = 200;  // The red of the last pixel.
  return S_OK;
}

EXPORT HRESULT GetDefaultKinectSensor(Object **out) {
  void **tables[] = {sensor_table,      body_source_table,  colour_source_table,
                     mapper_table,      body_reader_table,  colour_reader_table,
                     body_frame_table,  colour_frame_table, body_table};
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
    tables[i][0] = query;
    tables[i][1] = add_ref;
    tables[i][2] = release;
  }
  sensor_table[6] = open_sensor;
  sensor_table[7] = close_sensor;
  sensor_table[10] = get_colour_source;
  sensor_table[12] = get_body_source;
  sensor_table[18] = get_mapper;
  body_source_table[8] = open_bodies;
  colour_source_table[7] = open_colour;
  body_reader_table[6] = colour_reader_table[6] = acquire;
  body_frame_table[3] = get_bodies;
  body_frame_table[5] = colour_frame_table[10] = get_time;
  colour_frame_table[7] = copy_picture;
  body_table[3] = get_joints;
  body_table[14] = get_id;
  body_table[15] = is_tracked;
  mapper_table[7] = map_point;
  return give(&sensor, out);
}
