// Loaded before the conformance suite, whose servers would otherwise listen on every address.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  // Given a host, listen binds later, but the suite reads its port at once.
  const bound = net._createServerHandle("127.0.0.1", port, 4);
  return listen.call(this, bound, ...rest.filter((each) => typeof each === "function"));
};
