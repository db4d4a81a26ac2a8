package sandbox

import (
	"context"
	"io"
	"net"
	"sync"
)

// A Link carries TCP connections from one loopback port to another, and fails on demand as a network does.
type Link struct {
	// Port is where callers connect.
	Port Port

	target   string
	listener net.Listener

	mu          sync.Mutex
	changed     *sync.Cond
	cut, hung   bool
	connections map[net.Conn]bool
}

// NewLink returns a link to an address on loopback. It ends with the sandbox.
func (s *Sandbox) NewLink(ctx context.Context, target string) (*Link, error) {
	l := &Link{target: target, connections: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	if err := s.ReservePorts(ctx, &l.Port); err != nil {
		return nil, err
	}
	var err error
	if l.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", l.Port.Address()); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports = append(s.ports, l)
	go l.accept()
	return l, nil
}

// Cut breaks every connection, and each new one at once, until Restore. What was held back by Hang is lost.
func (l *Link) Cut() { l.set(true, false) }

// Hang keeps connections open and accepts new ones, but holds back all that they carry until Restore.
func (l *Link) Hang() { l.set(false, true) }

// Restore ends Cut or Hang. What was held back arrives, however late.
func (l *Link) Restore() { l.set(false, false) }

// Close ends the link for good.
func (l *Link) Close() error {
	l.Cut()
	return l.listener.Close()
}

func (l *Link) set(cut, hung bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut, l.hung = cut, hung
	if cut {
		for connection := range l.connections {
			connection.Close()
		}
	}
	l.changed.Broadcast()
}

func (l *Link) accept() {
	for {
		caller, err := l.listener.Accept()
		if err != nil {
			return
		}
		go l.carry(caller)
	}
}

func (l *Link) carry(caller net.Conn) {
	defer l.drop(caller)
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", l.target)
	if err != nil {
		return
	}
	defer l.drop(server)
	if !l.admit(caller, server) {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(heldWriter{l, server}, caller)
	}()
	_, _ = io.Copy(heldWriter{l, caller}, server)
}

// admit notes the two ends of a connection, unless the link is cut.
func (l *Link) admit(caller, server net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut {
		return false
	}
	l.connections[caller], l.connections[server] = true, true
	return true
}

func (l *Link) drop(connection net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.connections, connection)
	connection.Close()
}

// heldWriter waits while its link hangs.
type heldWriter struct {
	link *Link
	to   io.Writer
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.link.mu.Lock()
	for w.link.hung {
		w.link.changed.Wait()
	}
	w.link.mu.Unlock()
	return w.to.Write(data)
}
