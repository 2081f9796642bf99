EXTRA_DIST += src/serve/mcp/tools.json

if HAVE_SERVE
libserve_a_SOURCES += \
	src/serve/mcp/allowance.c src/serve/mcp/allowance.h \
	src/serve/mcp/catalog.c src/serve/mcp/catalog.h \
	src/serve/mcp/code_tool.c \
	src/serve/mcp/command_tool.c \
	src/serve/mcp/endpoint.c src/serve/mcp/endpoint.h \
	src/serve/mcp/excerpt.c src/serve/mcp/excerpt.h \
	src/serve/mcp/file_tools.c \
	src/serve/mcp/jsonrpc.c src/serve/mcp/jsonrpc.h \
	src/serve/mcp/methods.c src/serve/mcp/methods.h \
	src/serve/mcp/outline.c src/serve/mcp/outline.h \
	src/serve/mcp/running.c src/serve/mcp/running.h \
	src/serve/mcp/tool_call.c src/serve/mcp/tool_call.h \
	src/serve/mcp/tools.c src/serve/mcp/tools.h \
	src/serve/stdio/bridge.c src/serve/stdio/bridge.h \
	src/serve/stdio/own_service.c src/serve/stdio/own_service.h
src/serve/mcp/catalog.$(OBJEXT): src/serve/mcp/tools.json
endif
