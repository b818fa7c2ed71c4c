// One turn and its score, on libzmq and msgpack alone.
//
//   c++ -std=c++17 -DMSGPACK_NO_BOOST client.cpp -lzmq -o client && ./client [CONTROL_ENDPOINT]

#include <zmq.h>

#include <chrono>
#include <iostream>
#include <map>
#include <msgpack.hpp>
#include <string>
#include <thread>

using Map = std::map<std::string, msgpack::object>;

// The handle owns what the reply's objects point into. It holds nil if no reply came.
msgpack::object_handle ask(void* socket, const Map& request) {
  msgpack::sbuffer packed;
  msgpack::pack(packed, request);
  msgpack::object_handle reply;
  zmq_msg_t frame;
  zmq_msg_init(&frame);
  if (zmq_send(socket, packed.data(), packed.size(), 0) >= 0 && zmq_msg_recv(&frame, socket, 0) >= 0) {
    reply = msgpack::unpack(static_cast<const char*>(zmq_msg_data(&frame)), zmq_msg_size(&frame));
  }
  zmq_msg_close(&frame);
  return reply;
}

// Nil unless `map` is a map with that key.
msgpack::object field(const msgpack::object& map, const std::string& key) {
  return map.type == msgpack::type::MAP ? map.as<Map>()[key] : msgpack::object();
}

int main(int argc, char** argv) {
  void* context = zmq_ctx_new();
  void* socket = zmq_socket(context, ZMQ_REQ);
  // A request that gets no answer is given up, so the robot talks on without the daemon.
  for (auto [option, value] : std::map<int, int>{{ZMQ_REQ_RELAXED, 1}, {ZMQ_REQ_CORRELATE, 1},
                                                 {ZMQ_IMMEDIATE, 1},   {ZMQ_LINGER, 0},
                                                 {ZMQ_SNDTIMEO, 1500}, {ZMQ_RCVTIMEO, 1500}}) {
    zmq_setsockopt(socket, option, &value, sizeof value);
  }
  zmq_connect(socket, argc > 1 ? argv[1] : "tcp://127.0.0.1:7812");

  msgpack::zone zone;
  ask(socket, {{"op", msgpack::object("turn.start", zone)}});
  std::this_thread::sleep_for(std::chrono::seconds(1));  // The robot speaks here.
  auto reply =
      ask(socket, {{"op", msgpack::object("turn.end", zone)}, {"wait", msgpack::object(true)}});

  auto score = field(field(reply.get(), "engagement"), "score");
  std::cout << "score " << (score.is_nil() ? "unknown" : std::to_string(score.as<double>())) << "\n";
  zmq_close(socket);
  zmq_ctx_term(context);
}
