package local

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

const loopback = "127.0.0.1"

// These ports lie below those that kernels give to outgoing connections, so a
// port is still free when its server restarts.
const firstPort, portCount = 15000, 17000

var (
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// ChoosePorts sets each port to a free one.
func ChoosePorts(ports ...*int) error {
	for range portCount {
		if len(ports) == 0 {
			return nil
		}
		port := firstPort + int((portOffset+portsTried.Add(1))%portCount)
		if portFree(port) {
			*ports[0], ports = port, ports[1:]
		}
	}
	return errors.New("cannot listen on any port of " + loopback)
}

func portFree(port int) bool {
	listener, err := net.Listen("tcp", address(port))
	return err == nil && listener.Close() == nil
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
