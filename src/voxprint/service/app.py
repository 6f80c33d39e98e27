"""The ASGI application."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from threadpoolctl import threadpool_limits

from voxprint.errors import VoxprintError
from voxprint.model import load
from voxprint.service import routes, schemas
from voxprint.service.capacity import Capacity
from voxprint.service.errors import RequestError, documented, handle_errors
from voxprint.service.front import Front
from voxprint.service.lanes import Probe
from voxprint.service.lobby import Lobby, claim_file_descriptors
from voxprint.service.metrics import Metrics
from voxprint.service.settings import Settings
from voxprint.service.warm_up import warm_up
from voxprint.store import Lockout, Store, StoreError

PAGE = Path(__file__).with_name("page")
# Windows takes these from its registry, where .js is often text/plain, which browsers refuse to run.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def open_store(settings: Settings) -> Store:
    return Store(
        settings.store,
        model=load(settings.model) if settings.model else None,
        lockout=Lockout(settings.lock_after, settings.lock_seconds),
        max_seconds=settings.max_seconds,
    )


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Lobby]]:
        with open_store(settings) as store:
            warm_up(store.model)  # first, so that the thread limit reaches every library it loads
            with threadpool_limits(1), closing(Capacity(settings)) as capacity:
                app.state.store, app.state.capacity = store, capacity
                app.state.ping = Probe(capacity.queries, store.ping)
                app.state.render_metrics = Probe(capacity.queries, app.state.metrics.render)
                # The other descriptors are left for the page's files, and for callers with keys.
                size = min(settings.max_keyless, claim_file_descriptors() // 4)
                yield {"lobby": Lobby(size, settings.keyless_seconds)}

    app = FastAPIOffline(
        title="voxprint",
        summary="Speaker verification: enrol a voice, then check a recording against it.",
        version=version("voxprint"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings, app.state.metrics = settings, Metrics()
    app.state.seen_keys = {}  # the id of each key that was valid, by the digest of its secret
    app.add_middleware(Front)
    handle_errors(app)
    for router in routes.ROUTERS:
        app.include_router(router)
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/page", StaticFiles(directory=PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/healthz", responses=documented("store_unavailable", "overloaded"))
    async def health() -> schemas.Health:
        """Whether a verification could be made now: the store can be read and written, with this model."""
        try:
            await app.state.ping()
        except RequestError:
            raise
        except VoxprintError as error:  # whatever it is, the fault is not the caller's
            raise StoreError(str(error)) from error
        return schemas.Health(status="ok")

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        """Counts and latencies for Prometheus, over all workers."""
        return Response(await app.state.render_metrics(), media_type=CONTENT_TYPE_LATEST)

    return app
