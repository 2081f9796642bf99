libcontainer_a_SOURCES += \
	libcontainer/keeper/aside.c libcontainer/keeper/aside.h \
	libcontainer/keeper/attempts.c libcontainer/keeper/attempts.h \
	libcontainer/keeper/charge.h \
	libcontainer/keeper/courier.c libcontainer/keeper/courier.h \
	libcontainer/keeper/deadline.c libcontainer/keeper/deadline.h \
	libcontainer/keeper/duty.c libcontainer/keeper/duty.h \
	libcontainer/keeper/hearing.c libcontainer/keeper/hearing.h \
	libcontainer/keeper/keeper.c libcontainer/keeper/keeper.h \
	libcontainer/keeper/ration.c libcontainer/keeper/ration.h \
	libcontainer/keeper/requests.h \
	libcontainer/keeper/room.c libcontainer/keeper/room.h \
	libcontainer/keeper/rounds.c libcontainer/keeper/rounds.h \
	libcontainer/keeper/set_id.c libcontainer/keeper/set_id.h \
	libcontainer/keeper/set_id_act.c libcontainer/keeper/set_id_act.h \
	libcontainer/keeper/set_id_caller.c libcontainer/keeper/set_id_caller.h \
	libcontainer/keeper/set_id_expense.c libcontainer/keeper/set_id_expense.h \
	libcontainer/keeper/set_id_mounts.c libcontainer/keeper/set_id_mounts.h \
	libcontainer/keeper/tally.c libcontainer/keeper/tally.h \
	libcontainer/keeper/twins.c libcontainer/keeper/twins.h \
	libcontainer/keeper/witness.c libcontainer/keeper/witness.h

UNIT_TESTS += tests/unit/keeper_mounts tests/unit/keeper_ration tests/unit/keeper_twins
