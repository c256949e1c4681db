package fault

import "net"

// Offline reports whether no interface has an address that leads anywhere. It sends nothing.
func Offline() bool {
	interfaces, err := net.Interfaces()
	if err != nil {
		return false
	}
	for _, face := range interfaces {
		addresses, _ := face.Addrs()
		for _, address := range addresses {
			if ip, ok := address.(*net.IPNet); ok && face.Flags&net.FlagRunning != 0 && ip.IP.IsGlobalUnicast() {
				return false
			}
		}
	}
	return true
}
